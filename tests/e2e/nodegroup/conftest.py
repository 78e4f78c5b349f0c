import pytest

from .tasks import Tasks


@pytest.fixture
def tasks(sandbox, cluster):
    """The node group modules on the nodeless cluster, where AWS takes no time."""
    sandbox.timing.instant()
    return Tasks(sandbox, cluster)


@pytest.fixture
def aws_only(sandbox):
    """The same on a cluster with no Kubernetes behind it, for what is refused before nodes matter."""
    sandbox.timing.instant()
    return Tasks(sandbox, sandbox.create_cluster("test", kubernetes=False))
