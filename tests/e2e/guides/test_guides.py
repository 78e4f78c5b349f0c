"""The playbooks of the short guides, as they stand in the docs."""

from xml.etree import ElementTree

import pytest
import yaml

from tests.sandbox import CHARTS

from ..doctor.support import await_pods, deploy
from ..install.helpers import workload
from ..role.support import passed
from .support import playbooks_of


def working(sandbox, name, **options):
    cluster = sandbox.create_cluster(name, **options)
    cluster.add_nodegroup("general")
    cluster.wait_for_dns()
    return cluster


def saved(page, folder):
    guide = playbooks_of(page)[0]
    (folder / "guide.yml").write_text(yaml.safe_dump(guide, sort_keys=False))
    return folder / "guide.yml"


def test_on_call(sandbox, playbook, tmp_path):
    assert playbook(saved("on-call.md", tmp_path)).rc, "There is no such cluster yet."
    cluster = working(sandbox, "prod")
    for namespace, name in (("playground", "demo"), ("shop", "api")):
        cluster.hold_pods(name, namespace=namespace)
        deploy(cluster, name, namespace=namespace)
    await_pods(cluster, 2, "CrashLoop")
    listed = passed(playbook(saved("on-call.md", tmp_path))).output.partition("List what is down")[2]
    assert "Deployment/shop/api" in listed and "demo" not in listed
    assert "has 1 root cause" in (tmp_path / "incident.md").read_text()


def test_ci(sandbox, playbook, tmp_path):
    cluster, guide = working(sandbox, "staging"), saved("ci.md", tmp_path)
    for chart, failures in (("web", "0"), ("stateful", "1")):
        result = playbook(guide, vars={"chart": CHARTS / chart})
        suite = ElementTree.parse(tmp_path / "reports/gate.xml").find("testsuite")
        assert (suite.get("failures"), bool(result.rc)) == (failures, failures != "0"), result.output
    assert "storage_unavailable" in (tmp_path / "reports/gate.md").read_text()
    assert cluster.kube.find("Namespace", "shop") is None


@pytest.mark.timeout(600)
def test_upgrading(sandbox, playbook, tmp_path):
    cluster, guide = working(sandbox, "prod", version="1.35"), saved("upgrading.md", tmp_path)
    sandbox.calls.clear()
    assert "update Kubernetes from 1.35 to 1.36" in passed(playbook(guide, "--check")).output
    assert "can go to 1.36" in (tmp_path / "upgrade.md").read_text() and not sandbox.calls.writes
    passed(playbook(guide))
    assert cluster.describe()["version"] == cluster.nodegroup("general")["version"] == "1.36"


def test_capacity(sandbox, playbook, tmp_path):
    cluster, guide = working(sandbox, "ci"), saved("capacity.md", tmp_path)
    chart = tmp_path / "chart"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("apiVersion: v2\nname: shop\nversion: 1.0.0\n")
    lost = [{"name": "data", "persistentVolumeClaim": {"claimName": "lost"}}]
    (chart / "templates/web.yaml").write_text(yaml.safe_dump(workload("web", cpu="6", volumes=lost)))
    result = playbook(guide, vars={"chart": chart})
    assert result.rc and "storage_unavailable" in result.output
    (chart / "templates/web.yaml").write_text(yaml.safe_dump(workload("web", cpu="6")))
    passed(playbook(guide, vars={"chart": chart}))
    assert "shop" in cluster.helm("list", "--deployed", check=True).stdout
    (added,) = set(sandbox.client("eks").list_nodegroups(clusterName="ci")["nodegroups"]) - {"general"}
    assert "launchTemplate" in cluster.nodegroup(added)
    assert passed(playbook(guide, vars={"chart": chart})).changed == 0
