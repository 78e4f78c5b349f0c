#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_cluster_ready
short_description: Check that the next helm install will work, or name the root cause
version_added: 0.1.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Checks node groups, nodes, the CNI, DNS, webhooks and admission, and links what it finds into chains from cause
    to symptom. It waits for what is converging and fails at once on what is permanent.
  - It never changes the cluster. Admission is probed with server-side dry-runs, also in check mode.
  - What the caller may not read is skipped by name and, where it bears on the install, makes RV(verified) false.
options:
  nodegroups:
    description:
      - Managed node groups that must exist and have their minimum size, at least 1, Ready, unless scaled to zero.
      - With none named, every group is inspected, but a sick one is only a warning while enough other nodes serve.
    type: list
    elements: str
  min_nodes:
    description:
      - How many nodes must be Ready and open to ordinary pods.
      - Fewer are accepted, unverified, when Auto Mode, a Fargate profile or a running autoscaler can add them.
      - V(0) also accepts, unverified, a cluster that is scaled to zero.
    type: int
    default: 1
  architecture:
    description: Count only nodes of this architecture. State it if the images run on one only; the gate cannot tell.
    type: str
    choices: [amd64, arm64, x86_64, aarch64]
  namespace:
    description: Where the install goes. It need not exist yet.
    type: str
    default: default
  release_name:
    description:
      - The helm release. Only its own state and its old pods count as the install's.
      - Without O(manifests), a latest revision that has failed is explained, with exit codes and logs.
    type: str
  manifests:
    description:
      - What C(helm template --include-crds) prints, or a list of Kubernetes objects. Up to 64 MiB
        and 20,000 objects.
      - Each object and a pod of each workload are dry-run. Quota, storage and scheduling are worked out for all
        replicas together, with the Secrets and ConfigMaps that pods need, and the old pods that an upgrade keeps.
        What could go either way, or cannot be checked, is a warning and makes RV(verified) false.
      - It is never logged, and the values of its Secrets are masked in what the API server and webhooks answer.
    type: raw
  helm_version:
    description:
      - The major version of the helm that will install the chart, V(3) or V(4). A whole version such as V(v4.2.0)
        works too.
      - The two send objects differently, and wait for different things. Without this option, what only one of them
        would fail on is a warning, and makes RV(verified) false.
    type: raw
    version_added: 0.2.0
  check_images:
    description:
      - With O(manifests), ask each image's registry whether it has the tag, for the platform of the nodes that the pod
        can land on, and gives it to the pod's pull secrets. That contacts the registries from this machine.
    type: bool
    default: false
    version_added: 0.2.0
  require_verified:
    description:
      - Whether to fail, with the finding C(not_verified), when the cluster is ready but RV(verified) is false.
      - To accept one open question, name its warning in O(ignore). An ignored error, or a skipped check, still fails.
    type: bool
    default: false
    version_added: 0.2.0
  wait:
    description: Whether to wait for what is converging. Otherwise the first look decides.
    type: bool
    default: true
  wait_timeout:
    description: How many seconds all the work may take. What is under way then gets 12 more, or fails the task.
    type: int
    default: 600
extends_documentation_fragment:
  - nodeready.aws.aws
  - nodeready.aws.findings
  - nodeready.aws.findings.reports
  - nodeready.aws.kubernetes
attributes:
  check_mode:
    description: The same checks are made, as the cluster is never changed.
    support: full
seealso:
  - module: nodeready.aws.eks_webhook_unblock
  - module: nodeready.aws.eks_kubeconfig
"""

EXAMPLES = r"""
- name: Wait until a chart can be installed
  nodeready.aws.eks_cluster_ready:
    cluster_name: ci
    nodegroups: [general]
    namespace: jenkins
    release_name: jenkins

- name: Check that these pods will be admitted and will fit
  nodeready.aws.eks_cluster_ready:
    cluster_name: ci
    namespace: shop
    release_name: shop
    manifests:  # Or the stdout of helm template.
      - apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers:
            - {name: web, image: nginx, resources: {requests: {cpu: 250m}}}

- name: Take one look, and leave the decision to the playbook
  nodeready.aws.eks_cluster_ready:
    cluster_name: ci
    wait: false
  register: gate
  failed_when: false

- name: Accept a cluster without a CNI, because the next install brings Cilium
  nodeready.aws.eks_cluster_ready:
    cluster_name: ci
    ignore:
      - code: cni_missing
"""

RETURN = r"""
ready:
  description: Whether no error stands.
  returned: always
  type: bool
verified:
  description: Whether it is ready, and nothing that bears on the install was skipped, ignored or left undecided.
  returned: always
  type: bool
nodes:
  description: Node counts, in all and by managed node group. C(schedulable) nodes take a pod with no tolerations.
  returned: always
  type: dict
  sample:
    total: 2
    ready: 2
    schedulable: 2
    architectures: [amd64]
    groups: {general: {total: 2, ready: 2, schedulable: 2}}
checks:
  description: Every check, made or not.
  returned: always
  type: list
  elements: dict
  contains:
    name:
      description: The check.
      type: str
      sample: dns
    status:
      description: V(passed), V(failed) or V(skipped).
      type: str
    reason:
      description: Why the check, or a part of it, was not made. Otherwise empty.
      type: str
findings:
  description: Errors, root causes first, then warnings.
  returned: always
  type: list
  elements: dict
  contains:
    code:
      description: A stable name for the kind of fault. Each has a section in the collection's docs.
      type: str
      sample: webhook_deadlock
    severity:
      description: V(error) or V(warning).
      type: str
    object:
      description: What it is about, as C(KIND/NAME) or C(KIND/NAMESPACE/NAME).
      type: str
      sample: DaemonSet/kube-system/aws-node
    message:
      description: What is wrong.
      type: str
    remedy:
      description: What to do about it.
      type: str
    caused_by:
      description: The C(code) and C(object) of the findings that directly cause it. Empty for a root cause.
      type: list
      elements: dict
    ignored:
      description: Whether O(ignore) accepted it, or all of its causes.
      type: bool
    check:
      description: The name of the check that found it, or an empty text.
      type: str
      version_added: 0.2.0
suggested_nodegroups:
  description:
    - The smallest change to the node groups that was found to make O(manifests) fit. Empty unless they do not fit.
    - M(nodeready.aws.eks_nodegroups) takes the list as it is.
  returned: always
  type: list
  elements: dict
  version_added: 0.2.0
  sample: [{name: general, scaling_config: {desired_size: 4, max_size: 4}}]
msg:
  description: The verdict in words. When red, each root cause with its way out, then what follows from them.
  returned: always
  type: str
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._chart.manifests import MANIFESTS_OPTION
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import IGNORE_OPTION, KUBERNETES_OPTIONS
from ..module_utils._core.report_files import REPORTS_OPTION
from ..module_utils._core.task import Task
from ..module_utils._gate.task import run_gate, unchecked_result

OPTIONS = {
    **AWS_OPTIONS,
    **KUBERNETES_OPTIONS,
    "nodegroups": {"type": "list", "elements": "str"},
    "min_nodes": {"type": "int", "default": 1},
    "architecture": {"type": "str", "choices": ["amd64", "arm64", "x86_64", "aarch64"]},
    "namespace": {"type": "str", "default": "default", "context": {"public": True}},
    "release_name": {"type": "str", "context": {"public": True}},
    "manifests": MANIFESTS_OPTION,
    "helm_version": {"type": "raw"},
    "check_images": {"type": "bool", "default": False},
    "require_verified": {"type": "bool", "default": False},
    "reports": REPORTS_OPTION,
    "ignore": IGNORE_OPTION,
    "wait": {"type": "bool", "default": True},
    "wait_timeout": {"type": "int", "default": 600},
}
TASK = Task(OPTIONS, run_gate, required_by={"context": "kubeconfig"}, unchecked=unchecked_result)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()
