import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._kube.containers import ContainerState, Exit
from ansible_collections.nodeready.aws.plugins.module_utils._release.patience import hosts_named, in_doubt_as_down


@pytest.mark.parametrize(
    ("name", "value", "is_named"),
    [
        ("POSTGRES_DB", "shop", False),
        ("OPTIONS", "--name shop --workers 4", False),
        ("DATABASE_URL", "postgres://shop:1234@db:5432/shop", False),
        ("API_HOST", "shop", True),
        ("API_HOST", "shop.prod", True),
        ("API", "shop:8080", True),
        ("API", "http://shop/ready", True),
        ("API", "shop.prod.svc.cluster.local", True),
        ("CHECK", "until nc -z shop 80; do sleep 1; done", True),
    ],
)
def test_only_an_address_names_a_service(name, value, is_named):
    assert ("shop" in hosts_named({"env": [{"name": name, "value": value}]})) == is_named


@pytest.mark.parametrize(("now", "running"), [(99, False), (101, True)])
def test_a_kept_container_counts_as_running_once_it_has_outlived_its_last_crash(now, running):
    state = ContainerState("main", running=True, crash=Exit(1, "Error", "", 0), recovers_at=100)
    assert in_doubt_as_down({"pod": {"main": state}}, now)["pod"]["main"].running == running
