"""What the sandbox's own tests share."""

import contextlib
from pathlib import Path

import pytest
from botocore.exceptions import ClientError

from tests.sandbox import wait_until

ROOT = Path(__file__).parents[3]
POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "probe", "labels": {"app": "probe"}},
    "spec": {"containers": [{"name": "probe", "image": "probe"}]},
}


@contextlib.contextmanager
def refused(code, text=""):
    with pytest.raises(ClientError) as caught:
        yield
    assert caught.value.response["Error"]["Code"] == code
    assert text in caught.value.response["Error"]["Message"]


def finished(eks, reply, **resource):
    """The update that `reply` started on the cluster `test` or one of its parts, once it has ended."""

    def ended():
        update = eks.describe_update(name="test", updateId=reply["update"]["id"], **resource)["update"]
        return update["status"] != "InProgress" and update

    return wait_until(ended)
