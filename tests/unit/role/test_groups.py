import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.templates import TemplateRef
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.wanted import Wanted
from ansible_collections.nodeready.aws.plugins.module_utils._role.groups import refuse_doomed_groups
from ansible_collections.nodeready.aws.plugins.module_utils._role.plan import Live

AL2, REFUSED = "AL2_x86_64", {"node-role.kubernetes.io/worker": "true"}
TEMPLATE = TemplateRef.parse({"id": None, "name": "custom", "version": None})


def having(**group):
    return Live({"version": "1.32"}, {"a": {"status": "ACTIVE", "version": "1.32", **group}})


@pytest.mark.parametrize(
    ("version", "options", "live", "code"),
    [
        (None, {"labels": REFUSED}, Live(), "label_refused"),
        (None, {"labels": REFUSED}, having(), "label_refused"),
        ("1.33", {}, having(labels=REFUSED), "label_refused"),
        ("1.33", {"ami_type": AL2}, Live(), "ami_unsupported"),
        (None, {"ami_type": AL2}, Live({"version": "1.33"}), "ami_unsupported"),
        ("1.33", {}, having(amiType=AL2), "ami_unsupported"),
    ],
)
def test_a_doomed_group_is_refused_unless_that_is_accepted(version, options, live, code):
    with pytest.raises(InputError, match=rf"Node group a would fail, so nothing was changed.\n\[{code}\]"):
        refuse_doomed_groups(version, [Wanted("a", **options)], live, None)
    refuse_doomed_groups(version, [Wanted("a", **options)], live, [{"code": code}])
    refuse_doomed_groups(version, [Wanted("a", ignore=({"code": code},), **options)], live, None)


@pytest.mark.parametrize(
    ("version", "options", "live"),
    [
        ("1.32", {"ami_type": AL2}, Live()),
        (None, {"ami_type": AL2}, Live()),
        ("1.33", {"version": "1.32"}, having(amiType=AL2)),
        ("1.33", {"recreate_failed": True}, having(amiType=AL2, labels=REFUSED, status="CREATE_FAILED")),
        ("1.32", {"labels": REFUSED}, having(labels=REFUSED)),
        ("1.33", {"labels": {}}, having(labels=REFUSED)),
        ("1.33", {"labels": REFUSED}, having(amiType="CUSTOM")),
        ("1.33", {"labels": REFUSED, "template": TEMPLATE}, Live()),
    ],
)
def test_a_group_that_may_work_passes(version, options, live):
    assert refuse_doomed_groups(version, [Wanted("a", **options)], live, None) is None
