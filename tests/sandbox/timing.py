"""How long things take."""

from dataclasses import dataclass


@dataclass(slots=True)
class Timing:
    """Seconds. A change also applies to operations under way, so a large value holds one and 0 releases it."""

    create: float = 0.3
    update: float = 0.3
    delete: float = 0.3
    node_boot: float = 0.2
    network: float = 0.3  # Until a NAT gateway or an endpoint is there or gone, or a balancer's interfaces are gone.
    address_lag: float = 0.0  # From when a NAT gateway has gone until its address can be released.
    join_timeout: float = 120.0  # Until NodeCreationFailure.
    drain_timeout: float = 3.0  # Until PodEvictionFailure.
    addon_timeout: float = 15.0  # Until an add-on whose pods have nodes, but are not Ready, is DEGRADED.
    access_propagation: float = 0.0  # Until a new access entry or policy applies.
    addon_status_lag: float = 0.0  # From when an add-on's pods are well until its status says so.
    iam_propagation: float = 0.0  # Until EKS sees a new IAM role.
    identity_propagation: float = 0.0  # Until pods that are admitted get the credentials of a new association.
    service_role_lag: float = 0.0  # Until EKS can assume the service-linked role that the first group has made.
    status_lag: float = 0.0  # Until a cluster that is being updated says UPDATING.
    backoff_scale: float = 1.0  # Not seconds: the factor on every step of a crash loop in strict mode.
    token_lifetime: float = 900.0
    clock_offset: float = 0.0  # Added to the clock that judges the age of a token, and of an upgrade.

    def instant(self):
        self.create = self.update = self.delete = self.node_boot = self.network = 0.0
