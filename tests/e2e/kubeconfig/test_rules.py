"""The gate takes the kubeconfigs that Helm 3 and 4 take, and the server sees the same caller. It refuses the others."""

import json
import os
import subprocess

import pytest
import yaml

from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import NodereadyError
from ansible_collections.nodeready.aws.plugins.module_utils._core.parallel import parallel_map
from ansible_collections.nodeready.aws.plugins.module_utils._core.wait import Deadline
from ansible_collections.nodeready.aws.plugins.module_utils._kube.kubeconfig.connect import connect_kubeconfig
from tests.sandbox.kube.certificates import Authority

from .server import VALID_JWT, NotingServer, encoded, jwt

V1 = "client.authentication.k8s.io/v1"
BETA, ALPHA = f"{V1}beta1", f"{V1}alpha1"
TOKEN = {"token": "static"}
CERTIFICATE = {"client-certificate": "me.pem", "client-key": "me.key"}
CA, CA_DATA, INSECURE = "certificate-authority", "certificate-authority-data", "insecure-skip-tls-verify"
PLAIN = {"server": "<plain>"}
TAKEN = None


def config(user=TOKEN, cluster=None, **top):
    """A kubeconfig. Words in <> stand for values that only the running server has."""
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "x",
        "clusters": [{"name": "c", "cluster": {"server": "<url>", CA_DATA: "<ca>", **(cluster or {})}}],
        "users": [{"name": "u", "user": user}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
        **top,
    }


def beside(section, entry):
    """A good kubeconfig with one more entry, which the context does not select."""
    return config(**{section: [*config()[section], entry]})


def script(text, version=BETA, **fields):
    return {"exec": {"apiVersion": version, "command": "sh", "args": ["-c", text], **fields}}


def credential(version=BETA, **fields):
    return json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": "minted"}, **fields})


def plugin(version=BETA, answer=None, **fields):
    return script(f"printf %s '{answer or credential(version)}'", version, **fields)


def answering(**fields):
    return config(plugin(answer=credential(**fields)))


def echoing(expression, **fields):
    """A plugin whose token is what a shell expression gives."""
    return script(f"printf '{credential(status={'token': '%s'})}' \"{expression}\"", **fields)


def oidc(**settings):
    base = {"idp-issuer-url": "<url>", "client-id": "helm", "idp-certificate-authority-data": "<ca>"}
    return {"auth-provider": {"name": "oidc", "config": base | {k.replace("_", "-"): v for k, v in settings.items()}}}


TEXT = yaml.safe_dump(config())
REQUEST = '$(printf %s "$KUBERNETES_EXEC_INFO" | python -m json.tool --sort-keys | cksum | tr -d " ")'
EXTENSION = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "ci"}}
# By name: the kubeconfig, and a pattern for the gate's refusal.
CASES = {
    "a token": (config(), TAKEN),
    "JSON with tabs": (json.dumps(config(), indent="\t"), TAKEN),
    "a bare =": (TEXT + "note: =\n", TAKEN),
    "a byte order mark and CRLF": ("\ufeff" + TEXT.replace("\n", "\r\n"), TAKEN),
    "a second document": (TEXT + "---\nclusters: 3\n", TAKEN),
    "a repeated key": ("current-context: other\n" + TEXT, TAKEN),
    "no kind or apiVersion": (config(kind=None, apiVersion=None), TAKEN),
    "another kind": (config(kind="Secret"), "kind is not Config"),
    "another apiVersion": (config(apiVersion="v2"), "apiVersion is not v1"),
    "unknown fields": (config({**TOKEN, "color": [1]}, {"size": 3}, extra={"a": 1}), TAKEN),
    "a field in another case": (config({"Token": "static"}), TAKEN),
    "nulls": (config({**TOKEN, "exec": None, "as-groups": None}, {CA: None}, preferences=None), TAKEN),
    "a null entry": (beside("users", None), TAKEN),
    "a number for a token": (config({"token": 12345}), r"users\[0\].user.token .* put it in quotes"),
    "a number for a name": (beside("contexts", {"name": 123456789012}), r"contexts\[1\].name .* quotes"),
    "text for a boolean": (config(cluster={INSECURE: "false"}), "true or false"),
    "a mapping for a list": (config(users={"u": TOKEN}), "users .* must be a list"),
    "a list for preferences": (config(preferences=[]), "preferences .* must be a mapping"),
    "a wrong type in an unused entry": (beside("users", {"name": "v", "user": {"as-groups": "a"}}), "must be a list"),
    "bad base64 in an unused entry": (
        beside("clusters", {"name": "d", "cluster": {CA_DATA: "DATA+OMITTED="}}),
        "base64",
    ),
    "a broken rule in an unused entry": (beside("users", {"name": "v", "user": plugin(ALPHA) | TOKEN}), TAKEN),
    "two users of one name": (beside("users", {"name": "u", "user": TOKEN}), "users has 2 entries named 'u'"),
    "two clusters of one name": (beside("clusters", {"name": "c"}), "clusters has 2 entries"),
    "two contexts of one name": (beside("contexts", {"name": "x"}), "contexts has 2 entries"),
    "two extensions of one name": (config(extensions=[EXTENSION, EXTENSION]), "extensions has 2 entries"),
    "a context without a user": (config(contexts=[{"name": "x", "context": {"cluster": "c"}}]), TAKEN),
    "a server with a path": (config(cluster={"server": "<url>/k8s/clusters/c-1/?a=b"}), TAKEN),
    "a server with a login": (config(cluster={"server": "https://me:p%40ss@<address>"}), TAKEN),
    "a scheme in capitals": (config(cluster={"server": "HTTPS://<address>"}), TAKEN),
    "a space after the server": (config(cluster={"server": "<url> "}), "no server URL"),
    "plain HTTP, which gets no token": (config({**TOKEN, "as": "ci"}, PLAIN), TAKEN),
    "plain HTTP, which runs no plugin": (config(script("exit 1", ALPHA), PLAIN), TAKEN),
    "plain HTTP with a missing user": (config(cluster=PLAIN, users=[]), TAKEN),
    "no scheme": (config(cluster={"server": "<plain address>"}), TAKEN),
    "a CA file": (config(cluster={CA: "ca.pem", CA_DATA: ""}), TAKEN),
    "a CA file with comments": (config(cluster={CA: "bundle.pem", CA_DATA: ""}), TAKEN),
    "a CA file that is missing": (config(cluster={CA: "none.pem", CA_DATA: ""}), "names no file"),
    "a CA file and CA data": (config(cluster={CA: "ca.pem"}), "both certificate-authority and"),
    "CA data in lines": (config(cluster={CA_DATA: "<ca>\n"}), TAKEN),
    "CA data with a space": (config(cluster={CA_DATA: "<ca> "}), "not base64"),
    "CA data that is no certificate": (config(cluster={CA_DATA: encoded("hello")}), "no PEM certificate"),
    "another CA": (config(cluster={CA_DATA: Authority("other").bundle}), "not trusted"),
    "no CA": (config(cluster={CA_DATA: None}), "not trusted"),
    "insecure": (config(cluster={INSECURE: True, CA_DATA: None}), TAKEN),
    "insecure with a CA": (config(cluster={INSECURE: True}), "both insecure-skip-tls-verify and"),
    "a server name": (config(cluster={"tls-server-name": "api.internal"}), TAKEN),
    "a wrong server name": (config(cluster={"tls-server-name": "other.internal"}), "not trusted"),
    "a proxy": (config(cluster={"proxy-url": "http://me:p%40ss@<plain address>"}), TAKEN),
    "a proxy without a scheme": (config(cluster={"proxy-url": "<plain address>"}), "proxy-url"),
    "a token with a line break": (config({"token": "static\n"}), "line break"),
    "a token file": (config({"tokenFile": "token"}), TAKEN),
    "a token and a missing token file": (config({**TOKEN, "tokenFile": "none"}), TAKEN),
    "an empty token file": (config({"tokenFile": "empty"}), "is empty"),
    "a password": (config({"username": "mé", "password": "pa:ss"}), TAKEN),
    "a token and a password": (config({**TOKEN, "password": "pass"}), "both a token and"),
    "a token file and a username": (config({"tokenFile": "token", "username": "me"}), "both a token and"),
    "a certificate": (config(CERTIFICATE), TAKEN),
    "a certificate and a token": (config(CERTIFICATE | TOKEN), TAKEN),
    "certificate data": (config({"client-certificate-data": "<certificate>", "client-key": "me.key"}), TAKEN),
    "a certificate twice": (config({**CERTIFICATE, "client-certificate-data": "<certificate>"}), "both client-cert"),
    "a key twice": (config({**CERTIFICATE, "client-key-data": encoded("key")}), "both client-key"),
    "a certificate without a key": (config({"client-certificate": "me.pem"}), "neither client-key"),
    "a key that is none": (config({**CERTIFICATE, "client-key": "token"}), "cannot be loaded"),
    "a missing key without a certificate": (config({**TOKEN, "client-key": "none"}), TAKEN),
    "impersonation": (
        config(
            {**TOKEN, "as": "zoë", "as-uid": "7", "as-groups": ["a", "b,c"], "as-user-extra": {"x.io/y": ["1", "2"]}}
        ),
        TAKEN,
    ),
    "groups without a user": (config({**TOKEN, "as-groups": ["a"]}), "as-groups, but names no user"),
    "a uid without a user": (config({**TOKEN, "as-uid": "7"}), "as-uid, but names no user"),
    "exec v1beta1": (config(plugin()), TAKEN),
    "exec v1": (config(plugin(V1, interactiveMode="IfAvailable")), TAKEN),
    "exec v1 without interactiveMode": (config(plugin(V1)), "no interactiveMode"),
    "exec v1alpha1": (config(plugin(ALPHA)), "v1alpha1, which was removed"),
    "exec v1alpha1 beside a token": (config(plugin(ALPHA) | TOKEN), "v1alpha1, which was removed"),
    "exec v2": (config(plugin(f"{V1}0", interactiveMode="Never")), "is neither"),
    "exec without a version": (config(plugin("")), "no apiVersion"),
    "exec without a command": (config(plugin(command="")), "no command"),
    "an empty exec": (config({"exec": {}}), "no command"),
    "exec that needs a terminal": (config(plugin(interactiveMode="Always")), "no terminal"),
    "exec with a mode in lower case": (config(plugin(interactiveMode="never")), "not one of Never"),
    "exec with a number in args": (config(plugin(args=[1])), r"args\[0\] .* quotes"),
    "exec with a boolean in env": (config(plugin(env=[{"name": "A", "value": True}])), "quotes"),
    "exec with a nameless variable": (config(plugin(env=[{"value": "a"}])), "has no name"),
    "exec with variables": (config(echoing("$A-$B", env=[{"name": "A", "value": "a"}, {"name": "B"}])), TAKEN),
    "exec with a PATH of its own": (config(plugin(env=[{"name": "PATH", "value": "/none"}])), TAKEN),
    "exec beside the file": (config(plugin(command="./login")), TAKEN),
    "exec that is not executable": (config(plugin(command="./token")), "cannot be started"),
    "exec that is missing": (config(plugin(command="no-such-login")), "not installed"),
    "exec's folder": (config(echoing("$(pwd -P)")), TAKEN),
    "exec's request": (config(echoing(REQUEST)), TAKEN),
    "exec's request with the cluster": (
        config(
            echoing(REQUEST, provideClusterInfo=True), {"extensions": [EXTENSION], "tls-server-name": "api.internal"}
        ),
        TAKEN,
    ),
    "exec that fails, beside a token": (config(script("exit 1") | TOKEN), TAKEN),
    "exec beside a certificate": (config(plugin() | CERTIFICATE), TAKEN),
    "exec that fails after its answer": (config(script(f"echo '{credential()}'; exit 2")), "status 2"),
    "exec with words on stderr": (config(script(f"echo hello >&2; echo '{credential()}'")), TAKEN),
    "exec with words before its answer": (config(script(f"echo hello; echo '{credential()}'")), "no valid"),
    "exec with words after its answer": (config(script(f"echo '{credential()}'; echo hello")), "no valid"),
    "an answer in YAML": (config(plugin(answer=yaml.safe_dump(json.loads(credential())))), TAKEN),
    "an answer of another version": (answering(apiVersion=V1), "another apiVersion"),
    "an answer in v1alpha1": (answering(apiVersion=ALPHA), "another apiVersion"),
    "an answer without a version": (answering(apiVersion=None), "another apiVersion"),
    "an answer without a kind": (answering(kind=None), TAKEN),
    "an answer of another kind": (answering(kind="Secret"), "no valid"),
    "an answer without a status": (answering(status=None), "needs a token"),
    "an answer with a number": (answering(status={"token": 1}), "needs a token"),
    "an answer with only a key": (answering(status={"token": "a", "clientKeyData": "b"}), "needs a token"),
    "an answer with a certificate": (config(script("cat <folder>/answer.json")), TAKEN),
    "an answer that has expired": (
        answering(status={"token": "a", "expirationTimestamp": "2020-01-01T00:00:00Z"}),
        TAKEN,
    ),
    "an answer with a bad time": (answering(status={"token": "a", "expirationTimestamp": "2090-01-01"}), "Timestamp"),
    "exec and an auth-provider": (config(plugin() | oidc()), "both exec and auth-provider"),
    "the provider gcp": (config({"auth-provider": {"name": "gcp", "config": {"access-token": "a"}}}), "was removed"),
    "the provider azure": (config({"auth-provider": {"name": "azure"}} | TOKEN), "was removed"),
    "an unknown provider": (config({"auth-provider": {"name": "mine"}}), "not oidc"),
    "oidc": (config(oidc(id_token=VALID_JWT)), TAKEN),
    "oidc beside a token": (config(oidc() | TOKEN), TAKEN),
    "oidc without a client": (config(oidc(id_token=VALID_JWT, client_id="")), "no client-id"),
    "oidc with no JWT": (config(oidc(id_token="abc")), "not a JWT"),
    "oidc that has expired": (config(oidc(id_token=jwt(1))), "no refresh-token"),
    "oidc that is renewed": (config(oidc(id_token=jwt(1), refresh_token="lasting")), TAKEN),
    "oidc whose refresh-token works once": (config(oidc(id_token=jwt(1), refresh_token="once")), TAKEN),
    "oidc that was revoked": (config(oidc(refresh_token="revoked")), "Log in again"),
}


@pytest.fixture(scope="module")
def server():
    server = NotingServer()
    yield server
    server.close()


def write(folder, server, content):
    """Write the kubeconfig and the files that it may name, and return its path."""
    pair = {"clientCertificateData": server.certificate, "clientKeyData": server.key}
    files = {
        "ca.pem": server.authority.pem,
        "bundle.pem": f"# Főtanúsítvány\n{Authority('other').pem}\n{server.authority.pem}",
        "me.pem": server.certificate,
        "me.key": server.key,
        "token": "from-file\n",
        "empty": "",
        "login": f"#!/bin/sh\necho '{credential()}'\n",
        "answer.json": credential(status=pair),
        "config": content if isinstance(content, str) else yaml.safe_dump(content, width=10_000),
    }
    values = {
        "url": server.url,
        "address": server.url.removeprefix("https://"),
        "plain": server.plain.url,
        "plain address": server.plain.url.removeprefix("http://"),
        "ca": server.authority.bundle,
        "certificate": encoded(server.certificate),
        "folder": str(folder),
    }
    for name, value in values.items():
        files["config"] = files["config"].replace(f"<{name}>", value)
    for name, text in files.items():
        (folder / name).write_text(text)
    (folder / "login").chmod(0o700)
    return folder / "config"


@pytest.mark.parametrize(("content", "refusal"), CASES.values(), ids=CASES)
def test_the_gate_and_helm_agree(server, tmp_path, monkeypatch, content, refusal):
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith(("HELM", "KUBE"))]:
        monkeypatch.delenv(name)
    # Where helm would go if it found no server in the kubeconfig.
    monkeypatch.setenv("KUBERNETES_MASTER", server.url)
    monkeypatch.setenv("HOME", str(tmp_path))
    path = write(tmp_path, server, content)
    server.forget()
    if refusal:
        with pytest.raises(NodereadyError, match=refusal):
            connect_kubeconfig(str(path), None, Deadline(30)).request("GET", "/version")
    else:
        connect_kubeconfig(str(path), None, Deadline(30)).request("GET", "/version")
    ours = server.caller, server.proxy_login
    for helm in ("helm3", "helm"):
        server.forget()
        command = [helm, "list", "--kubeconfig", path]
        listed = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        assert (listed.returncode != 0) == bool(refusal), f"{helm}: {listed.stderr}"
        assert (server.caller, server.proxy_login) == ours, helm


def test_tasks_side_by_side_spend_a_refresh_token_once_and_replace_the_file_whole(server, tmp_path):
    path = write(tmp_path, server, config(oidc(id_token=jwt(1), refresh_token="once-shared")))
    with path.open() as before:
        parallel_map(lambda _: connect_kubeconfig(str(path), None, Deadline(30)).request("GET", "/version"), range(4))
        assert "once-shared\n" in before.read(), "a reader never sees it half written"
    assert "once-shared-more" in path.read_text()
