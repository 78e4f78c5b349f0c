"""Reads the file that eks_eksctl_config names, from where Ansible looks for files."""

from __future__ import annotations

import os
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._core.errors import InputError
from ..module_utils._core.limits import MOST_VALUES_BYTES
from ..module_utils._core.options import valid_options
from ..module_utils._core.values import JsonView
from ..module_utils._eksctl.convert import Converted, convert
from ..module_utils._role.variables import VARIABLES

_VARIABLE, _AS_MANAGED = "eks_eksctl_config", "eks_eksctl_as_managed"


def converted_file(action: Any, stated: JsonView) -> Converted:
    """Return the file as role variables. Raise InputError for one that cannot be read or converted."""
    name, switch = stated[_VARIABLE], {each: stated[each] for each in stated.keys() & {_AS_MANAGED}}
    as_managed = valid_options(switch, {_AS_MANAGED: VARIABLES[_AS_MANAGED]})[_AS_MANAGED]
    if not isinstance(name, str) or "\n" in name.strip():
        raise InputError(f"{_VARIABLE} takes the path of a file. For its text, use the filter from_eksctl.")
    if not name.strip():
        raise InputError(f"{_VARIABLE} is empty. Give the path of a file, or leave it undefined.")
    content = _read(action, name.strip())
    try:
        return convert(content, as_managed=as_managed)
    except InputError as error:
        raise InputError(f"Nothing was changed, as {name} cannot be used. {error}") from None


def _read(action: Any, name: str) -> bytes:
    """Read a file from where Ansible looks for one, or else from the folder in which the playbook was started."""
    try:
        path = action._find_needle("files", name)
    except AnsibleError:
        path = os.path.abspath(os.path.expanduser(name))
    if not os.path.isfile(path):
        raise InputError(f"{_VARIABLE} is {name}, which is no file beside the playbook or in {os.getcwd()}.")
    if os.path.getsize(path) > MOST_VALUES_BYTES:
        raise InputError(f"{name} is larger than the limit of {MOST_VALUES_BYTES // 2**20} MiB.")
    try:
        return bytes(action._loader._get_file_contents(path)[0])
    except AnsibleError as error:
        raise InputError(f"{name} cannot be read: {error}") from None
