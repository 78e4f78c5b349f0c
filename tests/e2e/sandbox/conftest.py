import pytest


@pytest.fixture
def eks(sandbox):
    sandbox.timing.instant()
    return sandbox.client("eks")


@pytest.fixture
def aws_cluster(sandbox, eks):
    """The cluster `test`, with no Kubernetes behind it."""
    return sandbox.create_cluster(kubernetes=False)
