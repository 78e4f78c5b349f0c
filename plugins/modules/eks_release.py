#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_release
short_description: Install a helm release behind the gate, and explain why it fails
version_added: 0.2.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Renders the chart as the install will, and judges that as M(nodeready.aws.eks_cluster_ready) does. If that is red,
    nothing is installed.
  - Then runs your own helm, 3 or 4, so the release is an ordinary one. While helm waits, the release's pods, hooks and
    claims are watched. At the first cause that will not pass, helm is stopped and the task fails with that cause.
  - The definitions in the chart's C(crds/) are upgraded first. With O(objects), plain manifests are the release.
  - A release whose chart and values are unchanged gets no new revision. What has drifted in it is repaired.
  - It takes the options of C(kubernetes.core.helm), but for those that say where the cluster is.
options:
  name:
    description: The release's name.
    type: str
    required: true
    aliases: [release_name]
  namespace:
    description: The release's namespace.
    type: str
    required: true
    aliases: [release_namespace]
  state:
    description: V(absent) uninstalls the release, and says which claims and definitions stay.
    type: str
    choices: [present, absent]
    default: present
    aliases: [release_state]
  chart_ref:
    description:
      - A chart's folder or archive, its name in O(chart_repo_url), C(REPOSITORY/NAME) of a repository that helm knows,
        or an C(oci://) or C(https://) address. Give this or O(objects), unless O(state=absent).
    type: str
  chart_version:
    description:
      - The chart's version or a range of them, in quotes. The default is the newest.
      - A chart that is given by its path or its C(https://) address must be of exactly this version.
      - A remote chart of an exact version is fetched only when the release changes.
    type: raw
  chart_repo_url:
    description: The repository that holds the chart.
    type: str
  objects:
    description: >-
      Plain Kubernetes objects in place of a chart, as YAML text, or as a list of objects and texts. No text in them
      is read as a helm template. One that leaves the list is deleted, but for definitions and the release's own
      namespace. They are never logged.
    type: raw
    version_added: 0.3.0
  create_namespace:
    description: Whether to create the namespace if it is missing.
    type: bool
    default: false
  values:
    description:
      - The chart's values, as a mapping or as text. They are laid over O(values_files), and replace all earlier values.
      - They are never logged, and never on a command line.
    type: raw
    aliases: [release_values]
  values_files:
    description: Files of values, each laid over those before it.
    type: list
    elements: str
  base_values:
    description: Values that lie beneath O(values_files), such as an identity's C(helm_values).
    type: raw
    version_added: 0.3.0
  set_values:
    description: >-
      Values in the syntax of helm's C(--set), laid over all others. Each entry has C(value), and may have a
      C(value_type) of C(raw), C(string), C(json) or C(file). They reach helm in a file.
    type: raw
    version_added: 0.3.0
  reuse_values:
    description: >-
      Lay the values over those of the last revision. The chart's own defaults are those of the new chart.
    type: bool
    default: false
    version_added: 0.3.0
  reset_then_reuse_values:
    description: The same as O(reuse_values).
    type: bool
    default: false
    version_added: 0.3.0
  reset_values:
    description: >-
      V(false) keeps the last revision's values if the task gives none. V(true) rules out O(reuse_values).
    type: bool
    version_added: 0.3.0
  crds:
    description: >-
      V(upgrade) applies the chart's C(crds/) before helm runs, unless that would lose what is stored. V(skip) neither
      installs nor changes them.
    type: str
    default: upgrade
    choices: [upgrade, skip]
    version_added: 0.3.0
  skip_crds:
    description: The same as O(crds=skip).
    type: bool
    default: false
    version_added: 0.3.0
  drift:
    description: >-
      What becomes of a field or an object that the release states, and that someone has changed or deleted. V(warn)
      leaves it as it is until the next upgrade.
    type: str
    default: repair
    choices: [repair, warn]
    version_added: 0.3.0
  take_ownership:
    description: Take over objects that exist and are not this release's, with their fields. It needs Helm 3.17.
    type: bool
    default: false
    version_added: 0.3.0
  force_conflicts:
    description: Overwrite the fields that others have set, and remove one that rules out what the chart states.
    type: bool
    default: false
    version_added: 0.3.0
  force:
    description: Have helm replace objects as a whole, and not patch them.
    type: bool
    default: false
    version_added: 0.3.0
  server_side:
    description: Whether Helm 4 applies on the server. V(auto) keeps to the method of the last revision.
    type: str
    default: auto
    choices: [auto, "true", "false"]
    version_added: 0.3.0
  wait:
    description: >-
      With V(false), the task ends when helm has applied the objects, and the release is not verified. O(atomic)
      always waits.
    type: bool
    default: true
    version_added: 0.3.0
  disable_hook:
    description: Run none of the chart's hooks.
    type: bool
    default: false
    version_added: 0.3.0
  history_max:
    description: How many revisions helm keeps. Its default is 10, and V(0) keeps all.
    type: int
    version_added: 0.3.0
  purge:
    description: With V(false), an uninstall keeps the release's history.
    type: bool
    default: true
    version_added: 0.3.0
  replace:
    description: Has no effect, as the name of a release that was uninstalled can always be used again.
    type: bool
    default: false
    version_added: 0.3.0
  post_renderer:
    description: What helm passes the rendered chart through, which is a program for Helm 3 and a plugin for Helm 4.
    type: str
    version_added: 0.3.0
  skip_schema_validation:
    description: Do not hold the values to the chart's schema. It needs Helm 3.16.
    type: bool
    default: false
    version_added: 0.3.0
  update_repo_cache:
    description: Run C(helm repo update) first, also in check mode.
    type: bool
    default: false
    version_added: 0.3.0
  dependency_update:
    description: Run C(helm dependency update) in the chart's folder first, also in check mode.
    type: bool
    default: false
    aliases: [dep_up]
    version_added: 0.3.0
  plain_http:
    description: Fetch the chart from a registry that has no TLS.
    type: bool
    default: false
    version_added: 0.3.0
  insecure_skip_tls_verify:
    description: Fetch the chart without checking its server's certificate.
    type: bool
    default: false
    aliases: [skip_tls_certs_check]
    version_added: 0.3.0
  atomic:
    description: After a failure has been explained, roll back, or uninstall what was a first install.
    type: bool
    default: false
  crash_limit:
    description:
      - How many crashes of one container, or failed pods of one hook, fail the install.
      - Only this run's crashes count, and none fails it while something else in the release is still starting.
    type: int
    default: 3
  settle:
    description:
      - Seconds that a new container with no readiness probe must stay up. Kubernetes calls it Ready as soon as it runs.
      - A container that has crashed must also outlive its last run. V(0) turns both off.
    type: int
    default: 10
    version_added: 0.3.0
  clear_pending:
    description:
      - Mark a pending revision as failed, so that helm goes on. A helm that was killed leaves one.
      - Use it only when no other helm can be at work on the release.
    type: bool
    default: false
  check_images:
    description:
      - Ask each image's registry whether it has the tag, for the platform of the nodes that the pod can land on, and
        gives it to the pod's pull secrets. A registry that cannot be reached from here is a warning.
    type: bool
    default: true
  require_verified:
    description: Whether to install nothing unless the gate's verdict is verified.
    type: bool
    default: false
  binary_path:
    description: The helm program, 3.13 or later. By default it is looked for on E(PATH).
    type: path
  wait_timeout:
    description: Seconds, or a time such as V(10m), for the gate and the install. A rollback gets five minutes more.
    type: int
    default: 600
    aliases: [timeout]
extends_documentation_fragment: [nodeready.aws.aws, nodeready.aws.findings, nodeready.aws.kubernetes]
attributes:
  check_mode:
    description: The chart is rendered and gated, and nothing is installed.
    support: full
  diff_mode:
    description: Shows the objects that change, without the values of Secrets.
    support: full
seealso:
  - module: nodeready.aws.eks_releases
"""

EXAMPLES = r"""
- name: Install or upgrade a chart
  nodeready.aws.eks_release:
    cluster_name: ci
    name: shop
    namespace: shop
    create_namespace: true
    chart_ref: "{{ chart }}"
    values: {replicas: 2}
    atomic: true

- name: Apply plain objects, and delete those that have left the list
  nodeready.aws.eks_release:
    cluster_name: ci
    name: settings
    namespace: shop
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {currency: EUR}}

- name: Uninstall the chart
  nodeready.aws.eks_release:
    cluster_name: ci
    name: shop
    namespace: shop
    state: absent
"""

RETURN = r"""
status:
  description: The latest revision's C(name), C(namespace), C(revision), C(status), C(chart), C(app_version) and
    C(updated).
  returned: when the cluster was read; empty if there is no release
  type: dict
action:
  description: C(install), C(upgrade), C(repair) or C(uninstall).
  returned: changed
  type: str
  version_added: 0.3.0
ready:
  description: Whether no error stands.
  returned: when the cluster was read
  type: bool
verified:
  description: Whether the gate left nothing open. For an unchanged release, whether it is ready and has no drift.
  returned: when the cluster was read
  type: bool
nodes:
  description: Node counts, as M(nodeready.aws.eks_cluster_ready) gives them. Empty if the gate did not run.
  returned: when the cluster was read
  type: dict
checks:
  description: The gate's checks.
  returned: when the cluster was read
  type: list
  elements: dict
findings:
  description: The gate's findings or, if the install failed, its causes.
  returned: when the cluster was read
  type: list
  elements: dict
suggested_nodegroups:
  description: What would make the chart fit, as M(nodeready.aws.eks_cluster_ready) gives it.
  returned: when the cluster was read
  type: list
  elements: dict
kept:
  description: The C(claims) and C(definitions) that stay in the cluster.
  returned: when O(state=absent)
  type: dict
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import KUBERNETES_OPTIONS
from ..module_utils._core.task import Task
from ..module_utils._helm.spec import RELEASE_OPTIONS
from ..module_utils._release.task import manage_release

OPTIONS = {
    **AWS_OPTIONS,
    **KUBERNETES_OPTIONS,
    **RELEASE_OPTIONS,
    "binary_path": {"type": "path"},
    "wait_timeout": {"type": "int", "default": 600, "aliases": ["timeout"]},
}
TASK = Task(OPTIONS, manage_release, required_by={"context": "kubeconfig"})


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()
