"""The files of docs/guides/environments.md. With NODEREADY_CHARTS, its packed charts replace the stand-ins."""

import json
import os
import shutil
from pathlib import Path

import pytest
import yaml

from ..release.tasks import definition, packed
from ..role.support import passed
from .support import blocks_of, served

NAMES = {"aws": "aws-load-balancer-controller", "jetstack": "cert-manager", "karpenter": "karpenter"}
TOLD = """
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {values: {{ toJson .Values | quote }}}
"""


def stand_ins(folder):
    def of(group, kind):
        return definition(group, kind, scope="Cluster", spec={"x-kubernetes-preserve-unknown-fields": True})

    files = {
        "aws": {},
        "jetstack": {"templates/issuers.yaml": of("cert-manager.io", "ClusterIssuer")},
        "karpenter": {
            "crds/a.yaml": of("karpenter.sh", "NodePool"),
            "crds/b.yaml": of("karpenter.k8s.aws", "EC2NodeClass"),
        },
    }
    for key, name in NAMES.items():
        packed(folder, name, {**files[key], "templates/told.yaml": TOLD})


@pytest.mark.timeout(900)
def test_two_clusters_get_their_platform_and_a_second_run_changes_nothing(sandbox, playbook, tmp_path):
    for name, text in zip(("inventory.yml", "pools.yml", "platform.yml"), blocks_of("environments.md"), strict=True):
        (tmp_path / name).write_text(text)
    (folder := tmp_path / "charts").mkdir()
    if real := os.environ.get("NODEREADY_CHARTS"):
        for name in NAMES.values():
            shutil.copy(next(Path(real).glob(f"{name}*.tgz")), folder)
    else:
        stand_ins(folder)

    with served(folder) as url:
        index = yaml.safe_load((folder / "index.yaml").read_text())["entries"]
        stated = {
            "charts": {key: {"url": url, "version": index[name][0]["version"]} for key, name in NAMES.items()},
            "eks_release_defaults": {"namespace": "kube-system", "atomic": True, "check_images": False, "settle": 0},
            "eks_reports": "plan.md",
        }

        def run(*flags, **more):
            inventory = ("-i", tmp_path / "inventory.yml")
            return passed(playbook(tmp_path / "platform.yml", *inventory, *flags, vars=stated | more, timeout=600))

        run("--check")
        plan = (tmp_path / "plan.md").read_text()
        assert plan.count("converge release kube-system/pools") == 2 and sandbox.calls.writes == []
        if real:  # Their webhooks need the sandbox's stand-ins, which a cluster gets once it is there.
            run("--skip-tags=eks_releases")
            for name in ("staging", "production"):
                sandbox.cluster(name).strict(stand_ins=True)
        run()
        for name in ("staging", "production"):
            assert_karpenter_finds_what_it_needs(sandbox, name)
            assert sandbox.cluster(name).kube.get("/apis/cert-manager.io/v1/clusterissuers/letsencrypt")
        if not real:
            assert_charts_were_told(sandbox.cluster("staging"))
        sandbox.calls.clear()
        again = run().output
        assert again.count("changed=0") == 2 and "WARNING" not in again and sandbox.calls.writes == [], again

        shown = run("--check", "--diff", "--limit=staging", most_cpus=64, eks_tags={"team": "shop"}).output
    plan = (tmp_path / "plan.md").read_text()
    for heading in (
        "cluster staging: release kube-system/pools: NodePool/default",
        "cluster staging: node group system",
    ):
        assert f"+++ after: {heading}" in shown and f"<code>{heading}</code>" in plan
    assert '-    cpu: "32"\n+    cpu: "64"' in plan and "change release pools" in plan and "production" not in plan


def assert_karpenter_finds_what_it_needs(sandbox, name):
    cluster, ec2 = sandbox.cluster(name), sandbox.client("ec2")
    spec = cluster.kube.get("/apis/karpenter.k8s.aws/v1/ec2nodeclasses/default")["spec"]
    filters = [
        {"Name": f"tag:{key}", "Values": [value]} for key, value in spec["subnetSelectorTerms"][0]["tags"].items()
    ]
    network = cluster.describe()["resourcesVpcConfig"]
    assert {each["SubnetId"] for each in ec2.describe_subnets(Filters=filters)["Subnets"]} == {*network["subnetIds"]}
    groups = ec2.describe_security_groups(Filters=filters)["SecurityGroups"]
    assert [each["GroupId"] for each in groups] == [network["clusterSecurityGroupId"]]
    role = sandbox.client("iam").get_role(RoleName=spec["role"])["Role"]["Arn"]
    assert role in sandbox.client("eks").list_access_entries(clusterName=name)["accessEntries"]


def assert_charts_were_told(cluster):
    def told(name):
        return json.loads(cluster.kube.get("ConfigMap", name, "kube-system")["data"]["values"])

    assert told("karpenter")["settings"] == {"clusterName": "staging", "interruptionQueue": "eks-staging-karpenter"}
    assert told(NAMES["aws"])["vpcId"] == cluster.describe()["resourcesVpcConfig"]["vpcId"]
