# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: role_summary
short_description: Sum up a run of the role nodeready.aws.eks
version_added: 0.3.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - It exists for the role, and may change with it.
options:
  _input:
    description: The result of M(nodeready.aws.eks_plan).
    type: dict
    required: true
  results:
    description: The results of the tasks C(cluster), C(kubeconfig), C(gate) and C(releases), by those names.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Say what a real run would change
  ansible.builtin.debug:
    msg: "{{ planned | nodeready.aws.role_summary({}) }}"
"""

RETURN = r"""
_value:
  description: The lines.
  type: list
  elements: str
"""

from collections.abc import Callable
from typing import Any

from ..module_utils._role.summary import summary


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"role_summary": summary}
