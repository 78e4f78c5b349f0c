"""The inventory plugin, and one command for all clusters."""

import contextlib
import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from tests.sandbox.loopback import Handler, Server

from ..role.support import PLAYBOOK, passed
from .support import await_pods, deploy, doctor

DOCTOR = PLAYBOOK.with_name("doctor.yml")
REGIONS = ["us-east-2", "eu-west-1"]


@pytest.fixture
def source(sandbox, tmp_path):
    def write(**options):
        (tmp_path / "fleet.eks.yml").write_text(yaml.safe_dump({"plugin": "nodeready.aws.eks", **options}))
        return tmp_path / "fleet.eks.yml"

    return write


def abroad(sandbox, name):
    """A cluster in the second region."""
    ec2 = sandbox.client("ec2", region=REGIONS[1])
    vpc = ec2.create_vpc(CidrBlock="10.1.0.0/16")["Vpc"]["VpcId"]
    subnets = [
        ec2.create_subnet(VpcId=vpc, CidrBlock=f"10.1.{n}.0/24", AvailabilityZone=REGIONS[1] + zone)["Subnet"][
            "SubnetId"
        ]
        for n, zone in enumerate("ab")
    ]
    eks, role = sandbox.client("eks", region=REGIONS[1]), sandbox.role("abroad", "eks.amazonaws.com", [])
    eks.create_cluster(name=name, version="1.35", roleArn=role, resourcesVpcConfig={"subnetIds": subnets})
    eks.get_waiter("cluster_active").wait(name=name, WaiterConfig={"Delay": 1})


def listing(file, *flags):
    done = subprocess.run(
        ["ansible-inventory", "-i", file, "--list", *flags], capture_output=True, text=True, check=False
    )
    return json.loads(done.stdout), done.stderr


def test_clusters_are_hosts_in_groups_and_nodes_come_on_request(sandbox, source):
    sandbox.kubernetes = False
    sandbox.create_cluster("ci", tags={"team": "shop", "note": "{{ 7 * 7 }}"}).add_nodegroup("general")
    abroad(sandbox, "ci")
    keyed = [{"key": "cluster.status", "prefix": "is"}]
    found, _errors = listing(source(regions=REGIONS, nodes=True, keyed_groups=keyed))
    assert found["eks_clusters"] == found["is_ACTIVE"] == {"hosts": ["ci.us-east-2", "ci.eu-west-1"]}
    assert found["tag_team_shop"] == found["region_us_east_2"] == found["version_1_34"] == {"hosts": ["ci.us-east-2"]}
    assert len(found["nodes_ci_us_east_2"]["hosts"]) == len(found["eks_nodes"]["hosts"]) == 2
    command = ["ansible", "-i", source(tags={"team": "shop"}), "all", "-m", "debug", "-a", "var=cluster.tags.note"]
    assert "{{ 7 * 7 }}" in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_cache_spares_aws_until_it_is_flushed_or_the_question_changes(sandbox, source, tmp_path):
    sandbox.create_cluster("ci", kubernetes=False)
    cached = {"cache": True, "cache_plugin": "ansible.builtin.jsonfile", "cache_connection": str(tmp_path / "cache")}

    def asks_aws(*flags, **options):
        sandbox.calls.clear()
        assert listing(source(**cached, **options), *flags)[0]["eks_clusters"] == {"hosts": ["ci.us-east-2"]}
        return bool(sandbox.calls)

    assert [asks_aws(), asks_aws(), asks_aws("--flush-cache"), asks_aws(regions=REGIONS)] == [True, False, True, True]


def test_a_slip_or_a_denied_region_gives_no_half_fleet(sandbox, source):
    sandbox.create_cluster("ci", kubernetes=False)
    assert "Did you mean regions?" in " ".join(listing(source(region="eu-west-1"))[1].split())
    sandbox.faults.deny("eks", "ListClusters", calls=1)
    found, errors = listing(source(regions=REGIONS))
    assert "eks_clusters" not in found and "could not be read" in " ".join(errors.split())


def test_one_command_examines_the_fleet_and_writes_a_report_for_each(
    ready_cluster, sandbox, source, playbook, tmp_path
):
    abroad(sandbox, "empty")
    stated = {"eks_reports": str(tmp_path / "out" / "doctor.xml")}
    result = playbook(DOCTOR, "-i", source(regions=REGIONS), vars=stated, env={"NODEREADY_PROGRESS": "1"})
    assert result.rc == 2 and "Cluster test in us-east-2 is healthy" in result.output
    assert (
        "Cluster empty in eu-west-1 of account 123456789012" in result.output
        and "Cluster empty in eu-west-1 has 1 root cause" in result.output
    )
    suites = {each.name: ElementTree.parse(each).find("testsuite") for each in (tmp_path / "out").iterdir()}
    assert {name: suite.get("failures") != "0" for name, suite in suites.items()} == {
        "doctor-test.us-east-2.xml": False,
        "doctor-empty.eu-west-1.xml": True,
    }


def test_the_playbook_is_never_green_for_what_it_did_not_examine(sandbox, source, tmp_path):
    sandbox.create_cluster("ci", kubernetes=False)
    (broken := tmp_path / "other.eks.yml").write_text("plugin: nodeready.aws.eks\nregion: eu-west-1\n")

    def refuses(says, *arguments):
        # The fixture for playbooks would add an inventory with localhost.
        command = ["ansible-playbook", DOCTOR, *arguments]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        assert done.returncode and says in " ".join((done.stdout + done.stderr).split()), done

    refuses("--limit needs an inventory that was read", "-i", broken, "--limit", "version_1_34")
    refuses("and no eks_cluster_name", "-i", source(), "--limit", "ci.us-east-2", "-e", "eks_cluster_name=ci")
    refuses("other.eks.yml could not be read", "-i", source(), "-i", broken)
    refuses("The inventory matches no cluster", "-i", source(tags={"env": "Prod"}))
    refuses("Did you mean eks_upgrade_to?", "-e", "eks_cluster_name=ci eks_upgrade=1.35")


def test_the_playbook_examines_one_cluster_by_its_name(ready_cluster, playbook, tmp_path):
    stated = {"eks_cluster_name": "test", "eks_reports": [str(tmp_path / "doctor.md")]}
    assert "is healthy" in passed(playbook(DOCTOR, vars=stated)).output
    ready_cluster.hold_pods("web")
    deploy(ready_cluster, "web")
    await_pods(ready_cluster, 1, "CrashLoop")
    assert "[pod_crashing] Deployment/default/web" in playbook(DOCTOR, vars=stated).output
    assert "### Root causes" in Path(stated["eks_reports"][0]).read_text()


class OtherAccount(Handler):
    """STS and EKS of a second account, which has a cluster `ci` too."""

    def serve(self, body):
        arn = "arn:aws:eks:us-east-2:999999999999:cluster/ci"
        if b"GetCallerIdentity" in body:
            fields = "<Account>999999999999</Account><Arn>arn:aws:iam::999999999999:root</Arn>"
            self.reply(200, f"<R><GetCallerIdentityResult>{fields}</GetCallerIdentityResult></R>".encode())
        else:
            cluster = {"name": "ci", "arn": arn, "version": "1.33", "status": "ACTIVE"}
            self.reply(200, json.dumps({"clusters": ["ci"], "cluster": cluster}).encode())


def test_the_account_is_part_of_a_clusters_identity(sandbox, source, tmp_path, monkeypatch):
    sandbox.create_cluster("ci", kubernetes=False)
    config, second = tmp_path / "config", tmp_path / "other.eks.yml"
    for name in ("AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(config))
    cached = source(cache=True, cache_plugin="ansible.builtin.jsonfile", cache_connection=str(tmp_path / "cache"))
    second.write_text("plugin: nodeready.aws.eks\nprofile: other\n")
    with contextlib.closing(Server(OtherAccount, None)) as other:
        settings = "endpoint_url={}\naws_access_key_id={}\naws_secret_access_key={}\n".format
        ours = settings(sandbox.url, sandbox.owner.access_key, sandbox.owner.secret_key)
        theirs = settings(other.url, "AKIAOTHERACCOUNT0000", "dummy")
        config.write_text(f"[default]\n{ours}[profile other]\n{theirs}")
        both = listing(cached, "-i", second)[0]
        assert both["version_1_34"] == {"hosts": [f"ci.us-east-2.{sandbox.account_id}"]}
        assert both["version_1_33"] == both["account_999999999999"] == {"hosts": ["ci.us-east-2.999999999999"]}

        config.write_text(f"[default]\n{theirs}")
        assert listing(cached)[0]["account_999999999999"] == {"hosts": ["ci.us-east-2"]}


def test_a_login_in_an_images_name_is_in_no_report(ready_cluster, tmp_path):
    ready_cluster.hold_pods("web", "ImagePullBackOff")
    deploy(ready_cluster, "web", image="https://ci:hunter2@registry.example.test/app")
    await_pods(ready_cluster, 1, "ImagePullBackOff")
    files = [tmp_path / f"report.{kind}" for kind in ("md", "xml", "json")]
    result = doctor(ready_cluster, later=600, reports=list(map(str, files)))
    for text in (str(result), *(each.read_text() for each in files)):
        assert "registry.example.test/app" in text and "hunter2" not in text


def test_the_playbook_takes_a_kubeconfig_from_where_it_was_started_or_as_text(ready_cluster, playbook):
    file = Path(ready_cluster.kubeconfig)
    elsewhere = ("sh", "-c", 'cd "$0" && exec env PWD=/ "$@"', file.parent)
    for kubeconfig in (file.name, file.read_text()):
        assert "is healthy" in passed(playbook(DOCTOR, vars={"eks_kubeconfig": kubeconfig}, under=elsewhere)).output
