from functools import reduce

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._core.limits import MOST_MANIFEST_BYTES, within_limits
from ansible_collections.nodeready.aws.plugins.modules.eks_cluster_ready import OPTIONS


def nested(depth):
    return reduce(lambda inner, _level: {"a": inner}, range(depth), 1)


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("manifests", lambda: "#" * (MOST_MANIFEST_BYTES + 1), "manifests is larger than the limit of 64 MiB"),
        ("manifests", lambda: "é" * (MOST_MANIFEST_BYTES // 2 + 1), "64 MiB"),
        ("kubeconfig", lambda: {"a": "b" * 2**24}, "kubeconfig is larger than the limit of 16 MiB"),
        ("kubeconfig", lambda: nested(3000), r"kubeconfig is nested more than 200 levels deep\.$"),
        ("addons", lambda: [nested(3000)], "addons is nested"),
    ],
)
def test_too_much_is_refused(option, value, cause):
    with pytest.raises(InputError, match=cause):
        within_limits({option: value()}, OPTIONS)


def test_what_no_log_masks_becomes_one_text():
    arguments = {"manifests": [{"a": 1}], "kubeconfig": {"b": 2}, "tags": {"c": 3}}
    assert within_limits(arguments, OPTIONS) == {"manifests": '[{"a": 1}]', "kubeconfig": '{"b": 2}', "tags": {"c": 3}}
    assert len(within_limits({"manifests": "#" * MOST_MANIFEST_BYTES}, OPTIONS)["manifests"]) == MOST_MANIFEST_BYTES
