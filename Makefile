IN_ENV := scripts/with-env

.PHONY: demo test lint types pytest sandbox differential

demo:
	@$(IN_ENV) python -m tests.demo

test: lint types pytest

lint:
	$(IN_ENV) ruff check .
	$(IN_ENV) ruff format --check .
	$(IN_ENV) ansible-lint --offline --profile production

types:
	$(IN_ENV) mypy -p ansible_collections.nodeready.aws.plugins

pytest:
	$(IN_ENV) python -m pytest -n 3 --dist worksteal

sandbox:
	@$(IN_ENV) python -m tests.sandbox

differential:
	$(IN_ENV) python -m tests.e2e.scheduling.differential
