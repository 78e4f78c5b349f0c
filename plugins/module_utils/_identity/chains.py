"""Plans each identity as a chain of resources, in the order of their writes. Nothing here writes."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from .._aws.arns import same_principal
from .._core.convergence import Convergence
from .._core.errors import InputError
from .._core.report import Ignore
from .._core.resource import Resource
from .._core.steps import Effect
from .._core.values import Json
from .._iam.controllers.catalog import Scope
from .._iam.inventory import MadeRole
from .._iam.resource import AbsentRole
from .association import AbsentAssociation, PresentAssociation, owned_by_addon
from .cluster import ClusterView
from .karpenter.discovery import DiscoveryResource
from .karpenter.interruptions import QueueResource, RuleResource
from .karpenter.names import EVENTS, KarpenterNames, node_role
from .karpenter.nodes import InstancesResource, LeftoversResource, NodeEntryResource, check_node_role_removal
from .roles import OwnRole, check_workload_removal, workload_role
from .service_account import ServiceAccount
from .spec import ROLE_ANNOTATION, IdentitySpec

R = TypeVar("R", bound=Resource[Any])


@dataclass
class Chain:
    """Holds the planned resources of one identity. Each is written only once those before it are."""

    wanted: IdentitySpec
    links: list[Convergence[Any]] = field(default_factory=list)
    # Return values that are known from the plan.
    values: Json = field(default_factory=dict)
    role_arn: str = ""
    # Whether pods get another role, or lose theirs.
    rebinds: bool = False
    removes_karpenter: bool = False

    @property
    def changes(self) -> list[str]:
        """A line for each resource that the plan changes."""
        return [each.resource.summary(each.live, each.plan) for each in self.links if each.plan.steps]

    @property
    def cuts_off_pods(self) -> bool:
        """Whether running pods lose their credentials. Only an association that is updated in place reaches them."""
        changing = [each for each in self.links if each.plan.steps]
        gone = {type(each.resource) for each in changing} & {AbsentAssociation, AbsentRole}
        in_place = any(isinstance(each.resource, PresentAssociation) and each.live for each in changing)
        return not self.wanted.present or (bool(gone) and not in_place)


class IdentityPlanner:
    """Reads what an identity has, and plans its chain. `restated` names all service accounts that the task states."""

    def __init__(self, view: ClusterView, restated: Collection[str], ignore: Ignore) -> None:
        self._view, self._aws, self._restated, self._ignore = view, view.aws, restated, ignore
        self._names = KarpenterNames(view.home)

    def plan(self, wanted: IdentitySpec, made: Sequence[MadeRole], karpenter: MadeRole | None) -> Chain:
        """Plan one identity. `made` are its roles so far, and `karpenter` the node role if that goes with it."""
        chain = Chain(wanted)
        if wanted.present:
            self._add_present(chain)
        else:
            self._add_absent(chain, has_role=bool(made))
        if karpenter:
            self._remove_karpenter(chain, karpenter)
        # Pods have their new role before the old one goes.
        for old in made:
            if not same_principal(old.arn, chain.role_arn):
                check = partial(check_workload_removal, self._view, old.spec, self._restated, self._ignore)
                chain.links.append(self._read(AbsentRole(self._aws, old.spec, self._ignore, check)))
        return chain

    def _read(self, resource: R) -> Convergence[R]:
        return Convergence(self._aws.context, resource)

    def _add_present(self, chain: Chain) -> None:
        view, wanted, home = self._view, chain.wanted, self._view.home
        if wanted.subject in view.expected.addon_accounts:
            raise owned_by_addon(wanted.subject, "an add-on of this run")
        of_karpenter = (self._add_karpenter(chain), self._names.queue_arn) if wanted.is_karpenter else (None, None)
        if wanted.role_arn:
            chain.role_arn = wanted.role_arn
        else:
            scope = Scope(home.partition, home.region, home.account, home.cluster, *of_karpenter)
            role = self._read(OwnRole(self._aws, workload_role(wanted, scope, view.provider_arn)))
            chain.role_arn = role.result()["arn"]
            chain.links.append(role)
        association: Convergence[Any] = self._read(
            AbsentAssociation(view, wanted) if wanted.is_irsa else PresentAssociation(view, wanted, chain.role_arn)
        )
        chain.rebinds = any(step.effect is not Effect.EDIT for step in association.plan.steps)
        if wanted.create_service_account:
            account = self._add_account(chain, chain.role_arn)
            before, after = (each.get("annotations", {}) for each in (account.plan.before, account.plan.after))
            chain.rebinds |= before.get(ROLE_ANNOTATION) != after.get(ROLE_ANNOTATION)
        elif association.plan.has(Effect.CREATE):
            # It may be moving over from IRSA. Only then is Kubernetes needed, so a failed read is no news.
            chain.links.append(self._read(ServiceAccount(view, wanted, None)))
        chain.links.append(association)

    def _add_absent(self, chain: Chain, *, has_role: bool) -> None:
        association = self._read(AbsentAssociation(self._view, chain.wanted))
        chain.rebinds = bool(association.plan.steps)
        if chain.wanted.create_service_account or (has_role and association.live is None):
            chain.rebinds |= bool(self._add_account(chain, None).plan.steps)
        elif chain.rebinds:
            chain.links.append(self._read(ServiceAccount(self._view, chain.wanted, None)))
        chain.links.append(association)

    def _add_account(self, chain: Chain, role_arn: str | None) -> Convergence[ServiceAccount]:
        account = self._read(ServiceAccount(self._view, chain.wanted, role_arn))
        if account.resource.unread:
            self._aws.context.warn(f"The check of {account.resource.subject} was skipped. {account.resource.unread}")
        chain.links.append(account)
        return account

    def _add_karpenter(self, chain: Chain) -> str:
        """Add the node role, its entry, the queue and the rules. Return the role's ARN."""
        view, wanted, aws, names = self._view, chain.wanted, self._aws, self._names
        mode = view.expected.authentication_mode or (view.described and view.settings["authentication_mode"])
        if mode == "CONFIG_MAP":
            raise InputError(
                f"Karpenter's nodes join through an access entry, but cluster {view.home.cluster} takes none: "
                "set its authentication_mode to API_AND_CONFIG_MAP."
            )
        role = self._read(OwnRole(aws, node_role(wanted, view.home, ipv6=view.settings["ip_family"] == "ipv6")))
        arn: str = role.result()["arn"]
        entry = NodeEntryResource(view, arn, {**wanted.tags, **names.ownership}, new_role=role.live is None)
        rules = [RuleResource(aws, names, key, wanted.tags) for key in EVENTS]
        # The role's tags tell a later removal to look for the rest, so it comes first and goes last.
        chain.links += [role, *map(self._read, (entry, QueueResource(aws, names, wanted.tags), *rules))]
        chain.links.append(self._read(DiscoveryResource(view, wanted.node_subnets)))
        chain.values["karpenter"] = names.result(arn)
        return arn

    def _remove_karpenter(self, chain: Chain, made: MadeRole) -> None:
        view, aws, names = self._view, self._aws, self._names
        check = partial(check_node_role_removal, view, made.spec, self._ignore)
        role = self._read(AbsentRole(aws, made.spec, self._ignore, check))
        parts: list[Resource[Any]] = [
            *([] if view.described else [InstancesResource(aws, view.home)]),
            LeftoversResource(aws, view.home),
            DiscoveryResource(view, None),
            *(RuleResource(aws, names, key, None) for key in EVENTS),
            QueueResource(aws, names, None),
            # A role that stays is in use, and those nodes need the entry.
            *([NodeEntryResource(view, made.arn, None, new_role=False)] if role.plan.steps or not role.live else []),
        ]
        chain.links += [*map(self._read, parts), role]
        chain.removes_karpenter = True
