"""No message of the reader quotes a credential, even before the error boundary masks it."""

import traceback

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError, NodereadyError
from ansible_collections.nodeready.aws.plugins.module_utils._core.wait import Deadline
from ansible_collections.nodeready.aws.plugins.module_utils._kube.kubeconfig.connect import connect_kubeconfig

from .samples import EXEC_VERSION, MANGLED, SECRET, answer, kubeconfig, plugin


@pytest.mark.parametrize(("source", "cause"), MANGLED.values(), ids=MANGLED)
def test_a_mangled_kubeconfig_is_named_and_stays_masked(source, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        connect_kubeconfig(source, None, Deadline(5))
    assert SECRET not in str(refusal.value) and source[20:40] not in str(refusal.value)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (kubeconfig({"token": f"{SECRET}\n"}), "the token holds a line break"),
        (kubeconfig({"tokenFile": SECRET}), "tokenFile names cannot be read"),
        (kubeconfig({"client-certificate-data": "AAAA", "client-key": SECRET}), "client-key names no file"),
        (kubeconfig({"client-key-data": SECRET}), "client-key-data is not base64"),
        (kubeconfig({"username": "me", "password": [SECRET]}), "wrong type"),
        (kubeconfig(plugin(f"echo {SECRET}; echo {SECRET} >&2; exit 3")), "exec plugin sh ended with status 3"),
        (kubeconfig(plugin(f"echo Token {SECRET} has expired >&2; exit 1")), "its login has expired"),
        (kubeconfig(plugin(f"echo {SECRET}")), "printed no valid ExecCredential"),
        (kubeconfig(answer(apiVersion=SECRET, status={})), "another apiVersion"),
        (kubeconfig(answer(status={"token": f"{SECRET}\n"})), "the token holds a line break"),
        (kubeconfig({"exec": {"apiVersion": EXEC_VERSION, "command": f"login {SECRET}"}}), "is not installed"),
        (kubeconfig({}, **{"proxy-url": f"http://me:{SECRET}/x@127.0.0.1:1"}), "proxy-url .* is not a URL"),
        (kubeconfig({}, server=f"https://me:{SECRET}#@127.0.0.1:1"), "no server URL"),
        (f"users:\n- user:\n    token: *{SECRET}\n", "not valid YAML at line 3"),
        (f"users:\n- user:\n    token: !{SECRET}!a b\n", "not valid YAML at line 3"),
        ("a: b\nc: " + "[" * 3000, "nested more than 200 levels"),
        ('{"a":' * 3000 + "1" + "}" * 3000, "nested more than 200 levels"),
        ("/dev/zero", "larger than the limit of 16 MiB"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_failure_names_its_cause_and_no_credential(source, cause):
    with pytest.raises(NodereadyError, match=cause) as failure:
        connect_kubeconfig(source, None, Deadline(5))
    assert SECRET not in "".join(traceback.format_exception(failure.value))


def test_the_login_in_a_server_url_is_not_part_of_its_name():
    client = connect_kubeconfig(kubeconfig({}, server=f"https://me:{SECRET}@127.0.0.1:1/"), None, Deadline(5))
    assert client.server == "https://127.0.0.1:1"
