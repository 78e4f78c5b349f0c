import pytest


@pytest.fixture
def account(sandbox):
    """An account whose clusters have no Kubernetes behind them, which is all that tests of AWS calls need."""
    sandbox.kubernetes = False
    sandbox.timing.create = sandbox.timing.update = sandbox.timing.delete = 0.05
    return sandbox


@pytest.fixture
def bare_cluster(account):
    return account.create_cluster("ci", version="1.33")
