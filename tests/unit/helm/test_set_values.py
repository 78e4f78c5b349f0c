import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._helm.set_values import parse_set_values


@pytest.mark.parametrize(
    "entry",
    [
        "hunter2",
        "a..b=hunter2",
        "a[x]=hunter2",
        "a={hunter2",
        "a=1,hunter2",
        {"value": "a=hunter2", "value_type": "json"},
        {"valeu": "a=hunter2"},
    ],
)
def test_what_helm_would_refuse_is_refused_without_its_text(entry):
    with pytest.raises(InputError, match="Entry 2 of set_values") as raised:
        parse_set_values(["a=1", entry], "set_values")
    assert "hunter2" not in str(raised.value)
