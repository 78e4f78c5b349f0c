import pytest

from tests.support.registry import Front, Registry

from .tasks import Releases


@pytest.fixture
def releases(ready_cluster, tmp_path):
    return Releases(ready_cluster, tmp_path)


@pytest.fixture
def strict(sandbox, releases):
    """The same in strict mode, where the image web:crashing does that."""
    sandbox.timing.backoff_scale = 0.1
    releases.cluster.strict().hold_image("web:crashing", "CrashLoopBackOff")
    releases.cluster.set_log("app-", "starting\nFATAL: no database\n")
    return releases


@pytest.fixture(scope="session")
def registry():
    with Registry() as running:
        yield running


@pytest.fixture
def front(registry):
    made = []
    yield lambda **options: made.append(Front(registry, **options)) or made[-1]
    for each in made:
        each.close()
