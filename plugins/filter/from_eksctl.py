# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: from_eksctl
short_description: Turn an eksctl ClusterConfig into the variables of the role
version_added: 0.2.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Returns what the role C(nodeready.aws.eks) makes of a file that C(eks_eksctl_config) names. It calls no service.
  - It fails with the path of every field that cannot be honoured. One that is honoured in another way is a warning.
  - No text of the file is ever taken for a template.
options:
  _input:
    description: The text of the file, as YAML or JSON, of up to 1 MiB.
    type: str
    required: true
  as_managed:
    description: Read self-managed C(nodeGroups) as managed groups, as the role does with C(eks_eksctl_as_managed).
    type: bool
    default: false
    version_added: 0.3.0
"""

EXAMPLES = r"""
- name: Write the variables to a file, to keep in place of eksctl's
  ansible.builtin.copy:
    content: "{{ lookup('ansible.builtin.file', 'cluster.yaml') | nodeready.aws.from_eksctl | to_nice_yaml }}"
    dest: cluster-variables.yml
    mode: "0600"
"""

RETURN = r"""
_value:
  description: The role's variables by name, such as C(eks_cluster_name) and C(eks_nodegroups).
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.utils.display import Display
from jinja2 import Undefined

from ..module_utils._core.errors import NodereadyError
from ..module_utils._eksctl.convert import convert
from ..plugin_utils._worker import as_data


def from_eksctl(content: object, as_managed: object = False) -> Any:
    """Return the role's variables for the text of a ClusterConfig, and warn of each difference from eksctl."""
    if isinstance(content, Undefined):
        content._fail_with_undefined_error()
    if not isinstance(content, (str, bytes)):
        raise AnsibleFilterError("from_eksctl takes the text of a file. For a mapping, put to_json before it.")
    try:
        # The file lookup keeps the bytes that are not UTF-8 as surrogates.
        text = content.encode(errors="surrogateescape") if isinstance(content, str) else content
        converted = convert(text, as_managed=boolean(as_managed))
    except NodereadyError as error:
        raise AnsibleFilterError(str(error)) from None
    for note in converted.notes:
        Display().warning(note)
    return as_data(converted.variables)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"from_eksctl": from_eksctl}
