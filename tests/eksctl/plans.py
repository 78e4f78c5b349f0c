"""The role's plan for an eksctl file: in an empty account, and on a cluster like the one that eksctl makes from it."""

import os
import tempfile
from pathlib import Path
from unittest import mock

import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from ansible_collections.nodeready.aws.plugins.module_utils._core.text import one_line
from tests.sandbox import Sandbox
from tests.sandbox.eks.versions import DEFAULT_VERSION, is_offered
from tests.support.modules import run_module

from .stand_in import StandIn, part


def bring(sandbox, config, home):
    """What the file takes for granted, as eksctl does: its author's SSH key, key pairs and placement groups."""
    key = ed25519.Ed25519PrivateKey.generate().public_key()
    (home / ".ssh").mkdir()
    (home / ".ssh" / "id_rsa.pub").write_bytes(
        key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    )
    groups, ec2 = [*part(config, "managedNodeGroups"), *part(config, "nodeGroups")], sandbox.client("ec2")
    for name in {part(each, "ssh", "publicKeyName") or None for each in groups} - {None}:
        ec2.create_key_pair(KeyName=name)
    for name in {part(each, "placement", "groupName") or None for each in groups} - {None}:
        ec2.create_placement_group(GroupName=name, Strategy="cluster")


def outcome(variables, *, changes):
    result = run_module("eks_plan", variables=variables, check_mode=True)
    if result["failed"]:
        return f"refused: {one_line(result['msg'], 400)}"
    return f"changes: {one_line('; '.join(result['changes']), 400)}" if changes and result["changes"] else ""


def plans(path, variables):
    """Return what is wrong in an empty account, and on eksctl's cluster. Each is '' if nothing is.

    A Kubernetes version that EKS no longer offers is replaced.
    """
    config = next(each for each in yaml.safe_load_all(path.read_bytes()) if each and each["kind"] == "ClusterConfig")
    stated = variables.get("eks_version")
    version = stated if is_offered(stated) else DEFAULT_VERSION
    variables = {**variables, "eks_kubeconfig": "", **({"eks_version": version} if stated else {})}
    with (
        Sandbox(variables.get("eks_region", "us-east-2")) as sandbox,
        tempfile.TemporaryDirectory() as home,
        mock.patch.dict(os.environ, {**sandbox.process_env(), "HOME": home}, clear=True),
    ):
        sandbox.timing.instant()
        bring(sandbox, config, Path(home))
        empty = outcome(variables, changes=False)
        try:
            StandIn(sandbox, config, version)
        except Exception as error:
            return empty, f"no stand-in: {one_line(repr(error), 200)}"
        return empty, outcome(variables, changes=True)
