"""Several releases: their order, their failures, and the role."""

import pytest

from tests.sandbox import CHARTS
from tests.support.modules import fails, succeeds

from ..nodegroup.tasks import codes
from ..role.support import PLAYBOOK, passed, variables
from .tasks import DEFINITION, WIDGET


def entry(name, chart="web", **more):
    return {
        "name": name,
        "namespace": "shop",
        "create_namespace": True,
        "chart_ref": str(CHARTS / chart),
        "check_images": False,
        **more,
    }


def test_each_goes_after_what_it_needs_and_a_failure_stops_only_its_dependents(releases):
    cluster = releases.cluster
    listed = [entry("site", needs=["db"]), entry("db", values={"image": "db:bad"}), entry("docs")]
    cluster.hold_image("db:bad", "CrashLoopBackOff")
    result = fails("eks_releases", cluster_name="test", releases=listed)
    assert [(each["failed"], each["changed"]) for each in result["releases"]] == [
        (True, False),
        (True, True),
        (False, True),
    ]
    assert (
        "Release site was left as it is, since db failed." in result["msg"] and releases.history("site", "shop") == []
    )

    listed[1] = entry("db")
    predicted = succeeds("eks_releases", cluster_name="test", releases=listed, check_mode=True)
    assert [(each["changed"], each["verified"]) for each in predicted["releases"]] == [
        (True, False),
        (True, True),
        (False, True),
    ]
    assert succeeds("eks_releases", cluster_name="test", releases=listed)["verified"]
    assert not succeeds("eks_releases", cluster_name="test", releases=listed)["changed"]

    proxy = cluster.fault_proxy()
    succeeds("eks_releases", cluster_name="test", releases=[{**each, "state": "absent"} for each in listed[:2]])
    deleted = [
        each.path.rpartition("/")[2]
        for each in proxy.writes
        if each.method == "DELETE" and "/deployments/" in each.path
    ]
    assert deleted == ["site", "db"]


def test_a_release_waits_by_itself_for_a_webhook_that_it_would_meet_and_a_definition_that_it_uses(releases):
    cluster = releases.cluster
    operator = releases.chart({"crds/widget.yaml": DEFINITION}, base="operator")
    listed = [
        entry("site"),
        {"name": "widgets", "namespace": "shop", "objects": [WIDGET]},
        entry("policy", chart_ref=operator, values={"caBundle": cluster.webhooks.ca_bundle}, settle=0),
    ]
    proxy = cluster.fault_proxy()
    succeeds("eks_releases", cluster_name="test", releases=listed)
    made = [index for index, each in enumerate(proxy.writes) if each.path.endswith("/serviceaccounts/site")]
    ended = [index for index, each in enumerate(proxy.writes) if each.path.endswith("sh.helm.release.v1.policy.v1")]
    assert max(ended) < min(made)


def test_a_purge_takes_only_what_the_list_has_held_and_no_data(releases):
    releases.cluster.add_storage()
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}}
    claim["spec"] = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "gp2",
        "resources": {"requests": {"storage": "1Gi"}},
    }
    mounted = {"podSpec": {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}}
    listed = [
        entry("db", chart_ref=releases.chart({"templates/claim.yaml": claim}), values=mounted),
        entry("site", needs=["db"]),
    ]
    succeeds("eks_releases", cluster_name="test", releases=[listed[0], entry("theirs")])
    task = {"cluster_name": "test", "list_name": "ours"}
    succeeds("eks_releases", releases=[*listed, entry("moved")], **task)
    succeeds("eks_release", cluster_name="test", **entry("moved", values={"replicas": 0}))
    misspelt = fails("eks_releases", releases=[listed[0], entry("sitee")], purge=True, **task)
    assert codes(misspelt) == ["release_renamed"] and not misspelt["changed"]
    named = succeeds("eks_releases", releases=[], **task)
    assert (named["changed"], named["unlisted"]) == (False, ["shop/db", "shop/site"])
    assert "purge needs one" in fails("eks_releases", releases="# nothing", purge=True, **task)["msg"]

    refused = fails("eks_releases", releases=[], purge=True, **task)
    assert (refused["purged"], refused["unlisted"], codes(refused)) == (["shop/site"], ["shop/db"], ["volume_deleted"])
    assert [bool(releases.history(name, "shop")) for name in ("site", "db", "theirs")] == [False, True, True]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (entry("b", needs=["webb"]), "Did you mean web?"),
        (entry("b", needs=["b"]), "shop/b needs shop/b"),
        (entry("web"), "listed twice"),
        (entry("b", value={"a": 1}), "Did you mean values?"),
        (entry("b", chart="none"), "there is no"),
    ],
)
def test_one_bad_entry_stops_the_list_and_the_role_before_any_write(sandbox, bad, cause):
    assert cause in fails("eks_releases", cluster_name="ci", releases=[entry("web"), bad])["msg"]
    assert cause in fails("eks_plan", name="ci", subnets=sandbox.subnets, releases=[entry("web"), bad])["msg"]
    assert sandbox.calls.writes == []


@pytest.mark.timeout(600)
def test_one_role_call_goes_from_an_empty_account_to_running_releases(sandbox, playbook):
    listed = [entry("db", "stateful"), entry("site", needs="db", values={"chosen": "hunter2-hunter2"})]
    stated = variables(sandbox, eks_version="1.35", eks_releases=listed)
    assert "converge release shop/site" in passed(playbook(PLAYBOOK, "--check", vars=stated)).output
    assert "hunter2" not in passed(playbook(PLAYBOOK, "-vvv", "--diff", vars=stated)).output
    assert sandbox.cluster("ci").kube.get("Deployment", "site", "shop")["status"]["readyReplicas"] == 1
    assert passed(playbook(PLAYBOOK, vars=stated)).changed == 0
    listed[1]["values"] = {"replicas": 2}
    assert "change release site" in passed(playbook(PLAYBOOK, "--check", vars=stated)).output

    vpc = sandbox.cluster("ci").describe()["resourcesVpcConfig"]["vpcId"]
    facts = {"podSpec": {"hostname": "{{ eks_cluster_result.resources_vpc_config.vpc_id }}"}}
    stated |= {"eks_releases": "{{ shared + [] }}", "shared": [entry("site", values=facts)]}
    output = passed(playbook(PLAYBOOK, "--tags=eks_releases", "--diff", vars=stated)).output
    assert f"hostname: {vpc}" in output and "Not in eks_releases: shop/db" in output
    purged = passed(
        playbook(PLAYBOOK, "--check", "--tags=eks_releases", vars={**stated, "eks_purge_releases": True})
    ).output
    assert "uninstall release db" in purged and "change release" not in purged
