"""Carries the options of the role's steps from its plan to its tasks, past the plan's result, which Ansible prints.

They may hold secrets. So each lies in Ansible's temporary folder on the controller, and since a killed playbook leaves
that folder behind, it is encrypted with a key that only the result holds.
"""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

from ansible import constants
from cryptography.fernet import Fernet

from ..module_utils._core.values import Json, JsonView, as_text

# The variable in which each of the role's tasks names its step.
STEP_VARIABLE = "__eks_step"


def put_away(options: JsonView) -> Json:
    """Store a task's options, and return the handle by which it fetches them."""
    key = Fernet.generate_key()
    folder = vars(constants)["DEFAULT_LOCAL_TMP"]  # Asking the configuration would make another.
    with tempfile.NamedTemporaryFile(prefix="nodeready-step-", dir=folder, delete=False) as file:
        file.write(Fernet(key).encrypt(as_text(options).encode()))
    return {"file": file.name, "key": key.decode()}


def fetch(handle: JsonView) -> Json:
    """Return the options that `put_away` has stored."""
    return dict(json.loads(Fernet(str(handle["key"])).decrypt(Path(handle["file"]).read_bytes())))
