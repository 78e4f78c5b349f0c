import yaml

from ansible_collections.nodeready.aws.plugins.module_utils._core.secrets import MASK, scrub
from ansible_collections.nodeready.aws.plugins.module_utils._core.wait import Deadline
from ansible_collections.nodeready.aws.plugins.module_utils._kube.kubeconfig.connect import connect_kubeconfig
from ansible_collections.nodeready.aws.plugins.module_utils._kube.kubeconfig.parser import parse_kubeconfig

from .samples import answer, kubeconfig


def test_every_credential_is_masked_once_it_is_read(tmp_path):
    secrets = [f"{letter * 5}-{letter * 5}-{letter * 5}" for letter in "ABCDEFGHIJ"]
    take = iter(secrets).__next__
    variables = [{"name": "AWS_SECRET_ACCESS_KEY", "value": take()}, {"name": "AWS_PROFILE", "value": "production"}]
    user = {
        "token": take(),
        "password": take(),
        "client-key-data": take(),
        "auth-provider": {"name": "oidc", "config": {"refresh-token": take(), "client-id": "kubernetes"}},
        "exec": {"args": ["--region", "us-east-2", "--token", take(), f"--client-secret={take()}"], "env": variables},
    }
    parse_kubeconfig(yaml.safe_dump(kubeconfig(user, **{"proxy-url": f"http://me:{take()}@proxy.example"})))
    (tmp_path / "token").write_text(take())
    connect_kubeconfig(kubeconfig({"tokenFile": str(tmp_path / "token")}), None, Deadline(5))
    connect_kubeconfig(kubeconfig(answer(status={"token": take()})), None, Deadline(5))
    assert [scrub(each) for each in secrets] == [MASK] * len(secrets)
    words = "production kubernetes us-east-2 proxy.example --client-secret"
    assert scrub(words) == words
