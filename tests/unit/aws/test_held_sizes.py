import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._aws.held_sizes import is_stopped, own_sizes

NIGHT = "desiredSize=4 maxSize=9 minSize=2"


@pytest.mark.parametrize(
    ("live", "tag", "own", "stopped"),
    [
        ((0, 0, 1), NIGHT, (2, 4, 9), True),
        ((2, 4, 9), NIGHT, (2, 4, 9), False),
        ((0, 1, 1), NIGHT, (2, 4, 9), False),
        ((0, 3, 5), NIGHT, (2, 3, 9), False),
        ((0, 0, 5), NIGHT, (2, 0, 9), True),
        ((3, 12, 20), NIGHT, (3, 12, 20), False),
        ((1, 3, 3), "maxSize=9", (1, 3, 9), False),
        ((0, 0, 1), "maxSize=9", (0, 0, 9), False),
        ((0, 0, 1), "minSize=5 desiredSize=-1 maxSize=many", (5, 0, 5), False),
        ((0, 0, 1), "", (0, 0, 1), False),
    ],
)
def test_remembered_sizes_come_back_but_lower_nothing(live, tag, own, stopped):
    names = ("minSize", "desiredSize", "maxSize")
    group = {"scalingConfig": dict(zip(names, live, strict=True)), "tags": {"nodeready.aws/sizes": tag}}
    assert (own_sizes(group), is_stopped(group)) == (dict(zip(names, own, strict=True)), stopped)
