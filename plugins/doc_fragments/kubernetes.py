# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  cluster_name:
    description:
      - The EKS cluster. Kubernetes is then reached with the task's AWS credentials, and AWS is asked for causes.
      - Give this, O(kubeconfig) or both.
    type: str
  kubeconfig:
    description:
      - Reach Kubernetes through this kubeconfig instead. It is a path, the file's text, or its content as a dictionary.
      - Several paths with colons between them, as in E(KUBECONFIG), are merged as helm merges them.
      - One that helm would refuse is refused. Up to 16 MiB. An exec plugin gets up to 60 seconds.
      - Without O(cluster_name) it may be any cluster, AWS is not asked, and botocore is not needed.
    type: raw
    aliases: [kubeconfig_path]
  context:
    description: The context of O(kubeconfig) to use. The default is its current one.
    type: str
    aliases: [kube_context]
requirements:
  - PySocks, only for a SOCKS proxy
"""
