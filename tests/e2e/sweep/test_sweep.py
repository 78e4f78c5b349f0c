"""docs/maintainers/testing.md describes the sweep."""

import inspect

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core import spellings, task
from tests.e2e.guides.support import repository
from tests.e2e.role.support import PLAYBOOK, passed

from . import standing
from .leaks import leaks
from .slips import slips
from .subjects import SUBJECTS

pytestmark = pytest.mark.main

BY_NAME = {subject.name: subject for subject in SUBJECTS}


@pytest.fixture
def chart_repository(tmp_path_factory):
    with repository(tmp_path_factory.mktemp("repository"), "web") as url:
        yield url


@pytest.fixture
def applied(request, sandbox, playbook, tmp_path, monkeypatch):
    """Applies the standing tasks of a subject, and returns them."""
    monkeypatch.chdir(tmp_path)
    sandbox.timing.instant()

    def apply(subject):
        scene = getattr(standing, subject.name)
        tasks = list(scene(*map(request.getfixturevalue, inspect.signature(scene).parameters)))
        for each in tasks:
            if subject.name == "role":
                passed(playbook(PLAYBOOK, vars=each, timeout=300))
            else:
                result = subject.run(each, check_mode=False)
                assert not result["failed"], result["msg"]
        for each in tasks:
            result = subject.run(each)
            assert not result["failed"] and not subject.changes(result), result
        return tasks

    return apply


@pytest.mark.timeout(1200)  # The role has most options, and takes minutes of one core.
@pytest.mark.parametrize("name", BY_NAME)
def test_no_option_lets_a_slip_or_a_secret_through(applied, name):
    subject = BY_NAME[name]
    tasks = applied(subject)
    faults = [*slips(subject, tasks), *leaks(subject, tasks)]
    assert not faults, "\n".join(faults)


def test_it_fails_where_a_blank_is_no_longer_refused(applied, monkeypatch):
    subject = BY_NAME["eks_access_entry"]
    tasks = applied(subject)
    monkeypatch.setattr(spellings, "_blank", lambda option, name: None)
    assert any("A blank access_policies.namespaces counts as left out" in each for each in slips(subject, tasks))


def test_it_fails_where_results_are_no_longer_scrubbed(applied, monkeypatch):
    subject = BY_NAME["eks_oidc_provider"]
    tasks = applied(subject)
    monkeypatch.setattr(task, "scrubbed", lambda result: result)
    assert any(each.startswith("A password in tags") for each in leaks(subject, tasks))
