#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: eks_storage_class
short_description: Give an EKS cluster an encrypted gp3 default StorageClass
version_added: 0.1.0
author: The nodeready.aws maintainers (@nodeready)
description:
  - Creates the default StorageClass C(gp3), encrypted and expandable, for the EBS CSI driver or for Auto Mode.
  - A cluster that already has a default is left alone. Where somebody else's class is called C(gp3),
    the new one is called C(gp3-encrypted).
  - It does not install the driver. M(nodeready.aws.eks_addon) does.
options:
  cluster_name:
    description: The cluster's name.
    type: str
    required: true
  volume_tags:
    description: Tags for the volumes of a class that is created. Kubernetes cannot change those of an existing class.
    type: dict
    version_added: 0.2.0
extends_documentation_fragment: [nodeready.aws.aws]
"""

EXAMPLES = r"""
- name: Let claims that name no class bind
  nodeready.aws.eks_storage_class:
    cluster_name: ci
"""

RETURN = r"""
changes:
  description: What was changed, or would be.
  returned: success
  type: list
  elements: str
  version_added: 0.2.0
name:
  description: The name of the cluster's default class, whoever made it.
  returned: success
  type: str
provisioner:
  description: Its provisioner.
  returned: success
  type: str
parameters:
  description: Its parameters.
  returned: success
  type: dict
"""

from ..module_utils._aws.options import AWS_OPTIONS
from ..module_utils._core.module import run_as_module
from ..module_utils._core.options import NAME_OPTION
from ..module_utils._core.task import Task
from ..module_utils._storage.task import manage_storage_class

OPTIONS = {
    **AWS_OPTIONS,
    "cluster_name": NAME_OPTION,
    "volume_tags": {"type": "dict"},
}
TASK = Task(OPTIONS, manage_storage_class)


def main() -> None:
    """Run the task in a process of its own."""
    run_as_module(TASK)


if __name__ == "__main__":
    main()
