"""Judges IAM policies by action, resource and condition, with an evaluator that we did not write."""

import json
import os
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
# Those of the developer, which a test's own environment lacks.
_ENVIRONMENT = dict(os.environ)


def allowed(account, policies, requests):
    """Return for each (action, resource, context) whether the policies allow it. One that cannot be judged raises."""
    install = [HERE.parents[1] / "scripts" / "env-for", HERE / "package-lock.json"]
    prefix = Path(subprocess.check_output(install, text=True, env=_ENVIRONMENT).strip())
    asked = {"principal": f"arn:aws:iam::{account}:role/judged", "policies": policies, "requests": requests}
    command, env = [prefix / "node", HERE / "evaluate.js"], {"NODE_PATH": str(prefix / "node_modules")}
    decisions = json.loads(subprocess.check_output(command, input=json.dumps(asked), text=True, env=env))
    unjudged = [(x[:2], each) for x, each in zip(requests, decisions, strict=True) if each.startswith("{")]
    assert not unjudged, unjudged
    return [each == "Allowed" for each in decisions]
