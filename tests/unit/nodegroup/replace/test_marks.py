import threading

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._kube.errors import KubeDenied


def test_no_cordon_lands_after_another_has_failed_the_drain(cluster):
    patch, failed = cluster.patch, threading.Event()

    def slow_or_denied(path, body):
        if path.endswith("old-1"):
            raise KubeDenied(path, 403, "no")
        failed.wait(0.1)
        patch(path, body)

    cluster.patch = slow_or_denied
    with pytest.raises(KubeDenied):
        cluster.drain()
    at_failure = cluster.cordoned()
    failed.set()
    assert at_failure == ["old-2"]
