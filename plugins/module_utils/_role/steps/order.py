"""The order of the role's steps."""

from __future__ import annotations

from ..step import Step
from .access import Access
from .addons import Addons
from .control_plane import Cluster
from .devices import Devices
from .fargate import Fargate
from .gate import Gate
from .iam import Iam
from .identities import Identities
from .key import Key
from .kubeconfig import Kubeconfig
from .network import Vpc
from .nodegroups import Nodegroups
from .releases import Releases
from .rules import Rules
from .storage import Storage
from .upgrade import Upgrade

STEPS: tuple[type[Step], ...] = (
    Vpc,
    Iam,
    Key,
    Cluster,
    Rules,
    Access,
    Addons,
    Identities,
    Fargate,
    Nodegroups,
    Devices,
    Storage,
    Kubeconfig,
    Gate,
    Releases,
    # Last, so that it waits for a green gate only if nothing else is wrong.
    Upgrade,
)
# What the other steps make goes with the cluster.
TEARDOWN: tuple[type[Step], ...] = (Nodegroups, Cluster, Kubeconfig, Identities, Iam, Key, Vpc)
