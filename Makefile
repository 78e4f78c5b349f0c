# docs/maintainers/testing.md describes each target.
IN_ENV := scripts/with-env
IN_DEMO_ENV := $(IN_ENV) --sandbox-only
IN_SANDBOX := $(IN_ENV) python -m tests.sandbox --
PYTEST := $(IN_ENV) python -m pytest -n 4 --dist worksteal
CHECKS := units sanity lint types docs docs-lint
GROUP_OUTPUT := $(if $(filter output-sync,$(.FEATURES)),--output-sync=target)

.PHONY: demo sandbox test test-long checks $(CHECKS) integration molecule e2e real-node real-node-record pytest mutants compat harsh no-gap round-trip diagnosis integration-aws integration-aws-clean generate lock suggestions differential charts eksctl bench dist clean

demo:
	@$(IN_DEMO_ENV) python -m tests.demo

sandbox:
	@$(IN_DEMO_ENV) python -m tests.sandbox

test: checks
	$(PYTEST) -m main tests/e2e

test-long:
	@$(IN_ENV) true
	@$(MAKE) --no-print-directory --jobs=2 $(GROUP_OUTPUT) integration molecule
	@$(MAKE) --no-print-directory real-node ARGS="-m main"
	@$(MAKE) --no-print-directory e2e

checks:
	@$(IN_ENV) true
	@$(MAKE) --no-print-directory --jobs=3 $(GROUP_OUTPUT) $(CHECKS)

lint:
	$(IN_ENV) ruff check .
	$(IN_ENV) ruff format --check .
	$(IN_ENV) ansible-lint --offline --profile production

types:
	$(IN_ENV) mypy -p ansible_collections.nodeready.aws.plugins

docs:
	$(IN_ENV) python -m tests.site

docs-lint:
	$(IN_ENV) antsibull-docs lint-collection-docs --plugin-docs .
	$(IN_ENV) antsibull-changelog lint-changelog-yaml changelogs/changelog.yaml

sanity:
	$(IN_ENV) python -m tests.ansible_test sanity

units:
	$(IN_ENV) python -m tests.ansible_test units

integration:
	$(IN_SANDBOX) python -m tests.ansible_test integration

molecule:
	$(IN_SANDBOX) molecule test

# Several control planes share the cores, so the tests that bound a delay run after the others, one at a time.
e2e:
	$(PYTEST) -m "not timed and not main" tests/e2e
	$(IN_ENV) python -m pytest -m timed tests/e2e

# ARGS narrows it, as in ARGS="-k liveness".
real-node:
	scripts/with-guest python -m pytest tests/real_node $(ARGS)

# CASES narrows it, as in CASES="crash exit-zero".
real-node-record:
	scripts/with-guest python -m tests.real_node.record $(CASES)

pytest:
	$(PYTEST) -m "not timed"
	$(IN_ENV) python -m pytest -m timed

# These tests mostly wait, so more of them run at once.
harsh:
	NODEREADY_SEEDS=$(or $(SEEDS),50) $(IN_ENV) python -m pytest -n 6 tests/e2e/first_run/test_harsh.py

no-gap:
	NODEREADY_SEEDS=$(or $(SEEDS),100) $(IN_ENV) python -m pytest -n 8 -rP tests/e2e/nodegroup/test_no_gap.py

round-trip:
	NODEREADY_SEEDS=$(or $(SEEDS),100) $(PYTEST) tests/e2e/export -k through_the_api

# With CHARTS=DIR, the busy cluster also runs those charts, or those of them in NAMES.
diagnosis:
	NODEREADY_SEEDS=$(or $(SEEDS),200) NODEREADY_CHARTS="$(CHARTS)" NODEREADY_CHART_NAMES="$(NAMES)" \
		$(PYTEST) -rP tests/e2e/doctor/test_diagnosis.py

# FILES narrows it, as in FILES="cascade removals".
mutants:
	$(IN_ENV) python -m tests.mutants $(FILES)

compat:
	$(IN_ENV) python -m pytest --verbose tests/compat

# Creates billed resources in the account that the AWS_ variables lead to.
integration-aws:
	NODEREADY_SUBNETS="$(SUBNETS)" $(IN_ENV) python -m tests.ansible_test integration

integration-aws-clean:
	$(IN_ENV) python -m tests.ansible_test.account "$(CLUSTER)"

generate:
	$(IN_ENV) python -m tests.generated

lock:
	scripts/lock

suggestions:
	NODEREADY_SEEDS=$(or $(SEEDS),200) $(PYTEST) tests/e2e/install/test_suggestions.py -k seeded

differential:
	$(IN_ENV) python -m tests.e2e.scheduling.differential

# ARGS narrows it, as in ARGS="--chart web --helm 4". docs/maintainers/testing.md has the rest.
charts:
	$(if $(CHARTS),,$(error Name a folder of charts: make charts CHARTS=DIR))
	$(IN_ENV) python -m tests.charts "$(CHARTS)" $(ARGS)

eksctl:
	$(if $(FILES),,$(error Name a folder of eksctl files: make eksctl FILES=DIR))
	$(IN_ENV) python -m tests.eksctl "$(FILES)" $(ARGS)

bench:
	$(IN_ENV) python -m tests.benchmarks

dist:
	$(IN_ENV) ansible-galaxy collection build --force

clean:
	rm -rf .ansible .mypy_cache .pytest_cache .ruff_cache build tests/output nodeready-aws-*.tar.gz
	find plugins tests -name __pycache__ -prune -exec rm -rf {} +
