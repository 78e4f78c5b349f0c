#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_kubeconfig
short_description: Write or return a kubeconfig that needs no aws binary
version_added: 0.1.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Gives helm, kubectl and C(kubernetes.core) access to an EKS cluster. AWS keys are never written.
  - A file is replaced in one step, with mode 0600. Its other contexts stay, and a symlink is followed.
    A file that cannot be parsed is left as it is, and the task fails.
options:
  cluster_name:
    description: The cluster's name.
    type: str
    required: true
  path:
    description:
      - The file to write. A list of files, as in E(KUBECONFIG), is refused.
      - Without it the kubeconfig is returned instead. If that may hold a token, set C(no_log) on the task.
    type: path
  state:
    description:
      - V(absent) removes this module's entries for the cluster from O(path), also after the cluster is gone.
      - A context that was taken over from another tool gets its earlier values back.
      - A file in which nothing is left is deleted.
    type: str
    choices: [present, absent]
    default: present
  auth:
    description:
      - V(exec) embeds a small Python helper that signs a fresh token on every use, with region and profile pinned.
      - V(token) embeds a token that lasts between 10 and 14 minutes.
      - V(auto) is V(exec), unless the AWS keys come from options or from the C(environment) keyword,
        where helm would not find them.
    type: str
    choices: [auto, exec, token]
    default: auto
  context:
    description:
      - The context's name. The default is the cluster's ARN.
      - Another tool's context of that name is taken over, with a warning, if it is for this cluster.
        Otherwise the task fails.
    type: str
  namespace:
    description: The context's default namespace. Without it, an existing context keeps its own.
    type: str
  set_current_context:
    description: Make this the current context. In a file that has none, it becomes so regardless.
    type: bool
    default: true
extends_documentation_fragment: [nodeready.aws.aws]
"""

EXAMPLES = r"""
- name: Write a kubeconfig for helm
  nodeready.aws.eks_kubeconfig:
    cluster_name: ci
    path: ~/.kube/ci

- name: Get one for kubernetes.core without touching the disk
  nodeready.aws.eks_kubeconfig:
    cluster_name: ci
    auth: token
  register: access
  no_log: true

- name: Remove the cluster from the file
  nodeready.aws.eks_kubeconfig:
    cluster_name: ci
    path: ~/.kube/ci
    state: absent
"""

RETURN = r"""
path:
  description: The file's absolute path.
  returned: when O(path) is given
  type: str
kubeconfig:
  description: The whole kubeconfig. With a token in it, it is a secret.
  returned: when O(path) is not given
  type: dict
context:
  description: The context's name.
  returned: when O(state=present)
  type: str
server:
  description: The URL of the Kubernetes API.
  returned: when O(state=present)
  type: str
auth:
  description: V(exec) or V(token), whichever was used.
  returned: when O(state=present)
  type: str
expires_at:
  description: When the token expires, in ISO 8601.
  returned: when a token is embedded
  type: str
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import NAME_OPTION
from ..module_utils._core.task import Task
from ..module_utils._core.traits import REFUSE_BLANK
from ..module_utils._kubeconfig.task import manage_kubeconfig

OPTIONS = {
    **AWS_OPTIONS,
    "cluster_name": NAME_OPTION,
    "path": {"type": "path"},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "auth": {"type": "str", "choices": ["auto", "exec", "token"], "default": "auto"},
    "context": {"type": "str", **REFUSE_BLANK},
    "namespace": {"type": "str"},
    "set_current_context": {"type": "bool", "default": True},
}
TASK = Task(OPTIONS, manage_kubeconfig, verbatim=("kubeconfig",))


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()
