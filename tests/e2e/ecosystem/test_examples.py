"""Every module's EXAMPLES run as written, in order."""

import shutil

import pytest

from tests.sandbox import CHARTS
from tests.support.checkout import MODULES
from tests.support.gateways import nat_subnets

from .examples import examples, needs_playbook, play


def empty_account(sandbox):
    sandbox.kubernetes = False


def nodeless_cluster(sandbox):
    return sandbox.create_cluster("ci")


def bare_cluster(sandbox):
    empty_account(sandbox)
    nodeless_cluster(sandbox)


def working_cluster(sandbox):
    cluster = nodeless_cluster(sandbox)
    cluster.add_nodegroup("general")
    cluster.wait_for_dns()
    return cluster


def private_cluster(sandbox):
    sandbox.create_cluster("ci", resourcesVpcConfig={"subnetIds": nat_subnets(sandbox)})


def cluster_with_storage(sandbox):
    working_cluster(sandbox).add_storage()


def chart_on_loopback(folder):
    """The chart `web`, with an image on a closed port, so that no registry elsewhere is asked for it."""
    chart = shutil.copytree(CHARTS / "web", folder / "web")
    values = chart / "values.yaml"
    values.write_text(values.read_text().replace("registry.sandbox.invalid", "127.0.0.1:1"))
    return chart


# The examples of the other modules start from a working cluster.
STARTS = {
    "eks_access_entry": nodeless_cluster,
    "eks_cluster": empty_account,
    "eks_cluster_info": nodeless_cluster,
    "eks_fargate_profile": private_cluster,
    "eks_iam_role": empty_account,
    "eks_kms_key": bare_cluster,
    "eks_kubeconfig": nodeless_cluster,
    "eks_nodegroup": nodeless_cluster,
    "eks_nodegroups": nodeless_cluster,
    "eks_oidc_provider": bare_cluster,
    "eks_orphans": nodeless_cluster,
    "eks_plan": empty_account,
    "eks_pod_identities": bare_cluster,
    "eks_pod_identity": bare_cluster,
    "eks_security_group_rules": bare_cluster,
    "eks_storage_class": cluster_with_storage,
    "eks_vpc": empty_account,
}


@pytest.mark.parametrize("module", MODULES)
def test_the_examples_run(sandbox, playbook, tmp_path, monkeypatch, module):
    monkeypatch.chdir(tmp_path)  # Some examples write files.
    sandbox.timing.instant()
    STARTS.get(module, working_cluster)(sandbox)
    variables = {
        "subnets": sandbox.subnets,
        "cluster_role_arn": sandbox.cluster_role(),
        "node_role_arn": sandbox.node_role(),
        "chart": str(chart_on_loopback(tmp_path)),
    }
    tasks = examples(module)
    sandbox.calls.clear()
    if needs_playbook(tasks):
        result = playbook(tasks, vars=variables)
        assert result.rc == 0, result.output
    else:
        play(tasks, variables)
    assert sandbox.calls
