import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core import secrets


@pytest.fixture(autouse=True)
def no_secrets_yet(monkeypatch):
    """Each task has a process of its own, so none starts with the secrets of another."""
    monkeypatch.setattr(secrets, "MARKED", secrets.Marked())
