"""What registries are asked, what their answers mean, and who gets to see a login."""

import base64
import json
import time

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._registry.answers import Verdict
from ansible_collections.nodeready.aws.plugins.module_utils._registry.distribution import Registries
from ansible_collections.nodeready.aws.plugins.module_utils._registry.images import parse_image
from tests.sandbox.kube.certificates import Authority
from tests.support.modules import run_module, succeeds
from tests.support.registry import TOKEN

from ..gate.helpers import deployment, gate, grant
from ..nodegroup.tasks import codes
from .tasks import HOOK

LOGIN = ("robot", "dummy-password")


def ask(host, image="web:1", logins=()):
    return Registries().ask(parse_image(f"{host}/{image}"), logins)


def pull_secret(host, password=LOGIN[1]):
    config = {"auths": {host: {"auth": base64.b64encode(f"{LOGIN[0]}:{password}".encode()).decode()}}}
    content = {"type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": json.dumps(config)}}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "pull"}, **content}


@pytest.fixture(autouse=True)
def images(registry):
    for name, architectures in {"web:1": ["amd64"], "web:arm": ["arm64"], "web:both": ["amd64", "arm64"]}.items():
        registry.push(name, *architectures)


def test_a_tag_its_platforms_and_their_absence(registry):
    assert ask(registry.host).platforms == {"linux/amd64"}
    assert ask(registry.host, "web:both").platforms == {"linux/amd64", "linux/arm64"}
    assert {ask(registry.host, name).verdict for name in ("web:2", "wbe:1", f"web@sha256:{'0' * 64}")} == {
        Verdict.MISSING
    }


@pytest.mark.parametrize("bearer", [True, False], ids=["token", "basic"])
def test_a_login_opens_its_registry_and_goes_nowhere_else(front, bearer):
    store = front()
    private = front(login=":".join(LOGIN), bearer=bearer, store=store)
    assert ask(private.host).verdict is ask(private.host, logins=[("robot", "wrong")]).verdict is Verdict.DENIED
    assert ask(private.host, logins=[("robot", "wrong"), LOGIN]).platforms == {"linux/amd64"}
    assert ask(private.host, "web:2", [LOGIN]).verdict is Verdict.MISSING
    assert store.requests and {given for _path, given in store.requests} == {None}
    assert any(TOKEN in (given or "") for _path, given in private.requests) is bearer


def test_a_token_service_off_loopback_gets_nothing_without_tls(front):
    answer = ask(front(login=":".join(LOGIN), realm="http://tokens.sandbox.invalid").host, logins=[LOGIN])
    assert (answer.verdict, answer.reason) == (Verdict.UNKNOWN, "it points at an address without TLS")


def test_tls_is_verified(front, tmp_path, monkeypatch):
    authority = Authority("registries")
    secure = front(login=":".join(LOGIN), tls=authority.server_context("127.0.0.1"))
    assert "certificate is not trusted" in ask(secure.host, logins=[LOGIN]).reason and secure.requests == []
    (tmp_path / "ca.pem").write_bytes(base64.b64decode(authority.bundle))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    assert ask(secure.host, logins=[LOGIN]).verdict is Verdict.FOUND


@pytest.mark.timed
@pytest.mark.parametrize("status", [403, 404, 429, 503, 200, "silent"])
def test_what_is_not_the_registrys_own_verdict_is_undecided_within_seconds(front, status):
    started = time.monotonic()
    assert ask(front(status=status).host).verdict is Verdict.UNKNOWN
    assert time.monotonic() - started < 8


def test_a_missing_tag_or_platform_installs_nothing(releases, registry, front):
    def task(image, **values):
        return {"check_images": True, "values": {"image": f"{registry.host}/{image}", **values}}

    assert codes(releases.refuses(**task("web:2"))) == ["image_missing"]
    hook = json.loads(json.dumps(HOOK).replace('"image": "migrate"', f'"image": "{registry.host}/migrate:1"'))
    assert (
        "Job/default/migrate"
        in releases.refuses(chart_ref=releases.chart({"templates/hook.yaml": hook}), **task("web:1"))["msg"]
    )
    assert codes(releases.refuses(**task("web:arm"))) == ["image_platform_missing"]

    releases.cluster.add_node("graviton", labels={"kubernetes.io/arch": "arm64"})
    assert "node selector kubernetes.io/arch: amd64" in releases.refuses(**task("web:1"))["msg"]
    assert releases.succeeds(**task("web:1", podSpec={"nodeSelector": {"kubernetes.io/arch": "amd64"}}))["verified"]
    assert releases.succeeds(check_mode=True, **task("web:both"))["verified"]

    limited = releases.succeeds(check_mode=True, check_images=True, values={"image": f"{front(status=429).host}/web:1"})
    assert codes(limited, "warning") == ["image_unchecked"] and not limited["verified"]


def test_the_gate_uses_the_pods_pull_secrets_and_asks_no_registry_unasked(ready_cluster, front):
    private = front(login=":".join(LOGIN))
    containers = [{"name": "main", "image": f"{private.host}/web:1"}]
    anonymous, named = (
        deployment("web", containers=containers, **spec) for spec in ({}, {"imagePullSecrets": [{"name": "pull"}]})
    )
    assert gate(ready_cluster, manifests=[anonymous])["verified"] and private.requests == []

    def judged(*manifests):
        result = gate(
            ready_cluster,
            manifests=json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests}),
            check_images=True,
        )
        assert LOGIN[1] not in str(result) and TOKEN not in str(result)
        return codes(result)

    assert judged(anonymous) == judged(named, pull_secret("another.sandbox.invalid")) == ["image_denied"]
    assert {given for _path, given in private.requests} == {None, "Bearer anonymous"}
    assert judged(named, pull_secret(private.host, "expired")) == ["image_denied"]
    assert judged(named, pull_secret(private.host)) == []
    ready_cluster.kube.apply(pull_secret(private.host), namespace="default")
    ready_cluster.kube.patch(
        ready_cluster.kube.path("ServiceAccount", "default", "default"), {"imagePullSecrets": [{"name": "pull"}]}
    )
    assert judged(anonymous) == []


def test_ecr_is_asked_through_its_own_api(sandbox, ready_cluster):
    ecr, kind = sandbox.client("ecr"), "application/vnd.oci.image.index.v1+json"
    ecr.create_repository(repositoryName="web")
    ecr.create_pull_through_cache_rule(ecrRepositoryPrefix="hub", upstreamRegistryUrl="upstream.sandbox.invalid")
    for architecture in ("amd64", "arm64"):
        listed = [
            {"digest": f"sha256:{'0' * 64}", "size": 1, "platform": {"os": "linux", "architecture": architecture}}
        ]
        ecr.put_image(
            repositoryName="web",
            imageTag=architecture,
            imageManifest=json.dumps({"mediaType": kind, "manifests": listed}),
        )

    def judged(image):
        containers = [{"name": "main", "image": f"{sandbox.account_id}.dkr.ecr.{sandbox.region}.amazonaws.com/{image}"}]
        return [
            each["code"]
            for each in gate(ready_cluster, manifests=[deployment("web", containers=containers)], check_images=True)[
                "findings"
            ]
        ]

    assert [judged(image) for image in ("web:amd64", "web:arm64", "web:2", "wbe:1", "hub/nginx:1")] == [
        [],
        ["image_platform_missing"],
        ["image_missing"],
        ["image_missing"],
        ["image_unchecked"],
    ]
    sandbox.faults.deny("ecr")
    assert judged("web:2") == ["image_unchecked"]


def test_a_redirect_to_another_host_is_followed_without_the_login(front, registry):
    registry.push("configured:1", "amd64", "arm64", config={"Cmd": ["a"]})
    moved, public = front(login=":".join(LOGIN)), front()
    moved.moved_to, public.needs_token = public, True
    assert ask(moved.host, "configured:1", [LOGIN]).config.has_command
    assert {given for _path, given in public.requests} == {None, "Bearer anonymous"}


def test_a_pull_secret_on_the_charts_own_account_counts_on_a_first_install(releases, front):
    private = front(login=":".join(LOGIN))
    account = {
        "apiVersion": "v1",
        "kind": "ServiceAccount",
        "metadata": {"name": "own"},
        "imagePullSecrets": [{"name": "pull"}],
    }
    pods = deployment("web", serviceAccountName="own", containers=[{"name": "web", "image": f"{private.host}/web:1"}])
    found = gate(releases.cluster, manifests=[pull_secret(private.host), account, pods], check_images=True)
    assert found["verified"], found["msg"]


def test_an_image_that_a_webhook_may_replace_unseen_is_unchecked(releases, registry):
    cluster, pods = releases.cluster, deployment("web", containers=[{"name": "web", "image": f"{registry.host}/web:2"}])
    for file in ("gate-clusterrole.yml", "manifests-clusterrole.yml"):
        grant(cluster, file, "reader")
    task = {"manifests": [pods], "check_images": True, "kubeconfig": str(cluster.kubeconfig_for("reader", ["reader"]))}
    assert codes(run_module("eks_cluster_ready", **task)) == ["image_missing"]
    cluster.webhooks.register("mirror", cluster.webhooks.url_config("mirror"), mutating=True, resources=["pods"])
    assert "image_unchecked" in codes(succeeds("eks_cluster_ready", **task), "warning")


@pytest.mark.parametrize(
    ("config", "security", "words"),
    [
        ({"Cmd": ["a"]}, {"runAsNonRoot": True}, "is root"),
        ({"Cmd": ["a"], "User": "app:app"}, {"runAsNonRoot": True}, "is app, a name"),
        ({"Cmd": ["a"], "User": "1000:0"}, {"runAsNonRoot": True}, None),
        ({"Entrypoint": ["a"]}, {"runAsNonRoot": True, "runAsUser": 5}, None),
        ({"Env": []}, {}, "has no command"),
    ],
)
def test_what_an_images_config_rules_out_is_red_before_the_install(ready_cluster, registry, config, security, words):
    image = registry.push("configured:1", "arm64", "amd64", config=config)
    pods = deployment("web", containers=[{"name": "web", "image": image}], securityContext=security)
    found = gate(ready_cluster, manifests=[pods], check_images=True)
    assert codes(found) == (["pod_cannot_start"] if words else []) and (words or "") in found["msg"]
