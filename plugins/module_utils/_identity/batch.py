"""Converges identities: plans all, checks all, and then writes each one's chain, side by side with the others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from .._core.convergence import Convergence
from .._core.diffs import about
from .._core.errors import InputError, NodereadyError, as_failure
from .._core.parallel import parallel_map, start_each
from .._core.report import Ignore
from .._core.values import Json, given
from .._core.writes import Clearance, judge
from .._iam.controllers.catalog import CONTROLLERS
from .._iam.inventory import MadeRole, roles_made_for
from .._iam.plan import write_faults
from .._iam.preflight import CHANGE_ROLE
from .._iam.presets import KARPENTER_NODE, WORKLOAD
from .._iam.spec import KARPENTER, parse_role
from .association import PresentAssociation
from .chains import Chain, IdentityPlanner
from .checks import DELETE_KARPENTER, REBIND_IDENTITY, needed_checks
from .cluster import ClusterView
from .drift import find_unlisted, removal_of
from .karpenter.names import USED_BY_TAG
from .karpenter.nodes import InstancesResource
from .roles import OwnRole, usual_role_names
from .spec import ROLE_ANNOTATION, IdentitySpec

# What a task does about the identities that it does not list.
OVERLOOK, REPORT, PURGE, PURGE_OURS = "overlook", "report", "purge", "purge ours"
_REFUSAL = "No identity was changed."
# IAM's limit on writes is low, and shared by the whole account.
_MOST_AT_ONCE = 4


class Batch:
    """Holds the checked plans of a task. The constructor raises InputError with all that would be refused."""

    def __init__(self, view: ClusterView, wanted: Sequence[IdentitySpec], others: str, ignore: Ignore) -> None:
        self._view, self._context, self._ignore = view, view.aws.context, ignore
        made = self._made_roles(wanted, others)
        workloads = [each for each in made if each.spec.purpose == WORKLOAD]
        found = [] if others == OVERLOOK else find_unlisted(view, wanted, workloads, only_ours=others == PURGE_OURS)
        node_role = next((each for each in made if each.spec.purpose == KARPENTER_NODE), None)
        if any(each.is_karpenter for each in wanted):
            node_role = None
        owner = node_role.tags.get(USED_BY_TAG, "kube-system/karpenter") if node_role else None
        if owner and others != OVERLOOK and all(each.subject != owner for each in (*wanted, *found)):
            found.append(removal_of(owner))
        self.unlisted = [each.subject for each in found]
        stated = [*wanted, *(found if others in (PURGE, PURGE_OURS) else ())]
        by_subject = defaultdict(list)
        for role in workloads:
            by_subject[role.subject].append(role)
        planner = IdentityPlanner(view, {each.subject for each in stated}, ignore)

        def plan(one: IdentitySpec) -> Chain:
            return planner.plan(one, by_subject.get(one.subject, ()), node_role if one.subject == owner else None)

        self.chains: list[Chain] = []
        refusals = []
        for job in start_each(plan, stated):
            try:
                self.chains.append(job.result())
            except InputError as error:
                refusals.append(str(error))
        self._clearance = self._check(self.chains, refusals)
        self.findings = self._clearance.report.findings_result()
        # A resource is named as it was planned: a later read no longer shows whether it was new.
        self._lines = {id(x): x.resource.summary(x.live, x.plan) for x in self._links if x.plan.steps}

    def _made_roles(self, wanted: Sequence[IdentitySpec], others: str) -> list[MadeRole]:
        """Find the roles that the task may have to delete. Those of an identity that stays are read again anyway."""
        home = self._view.home
        names = [name for each in wanted for name in usual_role_names(each, home)]
        names.append(parse_role({"purpose": KARPENTER_NODE, "state": "absent"}, home).name)
        return roles_made_for(self._view.aws, home.cluster, wanted[0].subject if others == OVERLOOK else None, names)

    def _check(self, chains: Sequence[Chain], refusals: Sequence[str] = ()) -> Clearance:
        roles = [link for chain in chains for link in chain.links if isinstance(link.resource, OwnRole)]
        faults = [*refusals, *(fault for role in roles for fault in write_faults(role.resource.wanted, role.live))]
        refusal = "\n".join(dict.fromkeys([_REFUSAL, *faults]))
        writes = [CHANGE_ROLE, REBIND_IDENTITY, DELETE_KARPENTER]
        clearance = judge(self._context, writes, needed_checks(self._view, chains), self._ignore, refusal)
        if faults:
            raise InputError(refusal, findings=clearance.report.findings_result())
        return clearance

    @property
    def changes(self) -> list[str]:
        """A line for each resource that changes."""
        return [line for chain in self.chains for line in chain.changes]

    @property
    def instances(self) -> list[str]:
        """The ids of Karpenter's instances that are terminated, or are shutting down already."""
        found = [link.live or () for link in self._links if isinstance(link.resource, InstancesResource)]
        return sorted(name for names in found for name in names)

    def apply(self, settle_seconds: float) -> tuple[list[Json], list[NodereadyError]]:
        """Write, unless in check mode. Return each identity's result, and the failures. One failure stops no other."""
        failures: list[NodereadyError] = []
        try:
            chains = [] if self._context.check_mode else self.chains
            failures += filter(None, parallel_map(self._apply, chains, _MOST_AT_ONCE))
            if not failures and any(each.wanted.present and each.rebinds for each in chains) and settle_seconds:
                self._context.progress(f"giving EKS {settle_seconds:.0f} s to apply the new identities")
                self._context.deadline.sleep(settle_seconds)
        except NodereadyError as interrupted:
            failures.append(interrupted)
        return self.results(), failures

    def results(self) -> list[Json]:
        """Return each identity's result as it stands."""
        return [self._result(chain, self._lines) for chain in self.chains]

    @property
    def _links(self) -> list[Convergence[Any]]:
        return [link for chain in self.chains for link in chain.links]

    def _apply(self, chain: Chain) -> NodereadyError | None:
        try:
            for link in chain.links:
                # Instances hold the network and their role until they have ended.
                link.apply(
                    self._clearance, lambda: self._check([chain]), wait=isinstance(link.resource, InstancesResource)
                )
        except Exception as error:
            return NodereadyError(f"{chain.wanted.subject}: {as_failure(error)}")
        return None

    def _result(self, chain: Chain, lines: dict[int, str]) -> Json:
        wanted, changed = chain.wanted, [link for link in chain.links if link.changed]
        result = {
            "namespace": wanted.namespace,
            "service_account": wanted.service_account,
            "changed": bool(changed),
            "changes": [lines.get(id(link)) or link.resource.summary(link.live, link.plan) for link in changed],
            "diff": [
                about(link.resource.subject, {"before": link.plan.before, "after": link.plan.after}) for link in changed
            ],
        }
        if not wanted.present:
            return result
        ids = next((link.result() for link in chain.links if isinstance(link.resource, PresentAssociation)), {})
        return {
            **{key: value for key, value in ids.items() if key not in ("changes", "diff")},
            **result,
            **chain.values,
            "method": wanted.method,
            "role_arn": chain.role_arn,
            "helm_values": helm_values(chain, self._view.home.cluster),
        }


def helm_values(chain: Chain, cluster: str) -> Json:
    """Return the values that tell a chart of the identity, as its preset's chart or else `helm create` names them."""
    wanted = chain.wanted
    from_chart = not wanted.create_service_account or bool(wanted.helm_release)
    annotations = {ROLE_ANNOTATION: chain.role_arn} if wanted.is_irsa and from_chart else None
    values = {"serviceAccount": given(create=from_chart, name=wanted.service_account, annotations=annotations)}
    if key := next(filter(None, (CONTROLLERS[name].values_key for name in wanted.presets)), None):
        return {key: values}
    queue = chain.values[KARPENTER]["queue_name"] if wanted.is_karpenter else None
    return given(**values, settings=queue and {"clusterName": cluster, "interruptionQueue": queue})
