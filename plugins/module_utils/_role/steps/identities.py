"""The role's step for the AWS rights of workloads: the OIDC provider and the identities."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import ClassVar

from ..._aws.session import Aws
from ..._core.errors import InputError
from ..._core.text import join_names
from ..._core.values import Json
from ..._iam.presets import IDENTITY_PURPOSES
from ..._identity.cluster import ClusterView
from ..._identity.oidc_provider import predict_provider
from ..._identity.spec import IDENTITIES_TRAITS, IDENTITY_OPTIONS, parse_identities, parse_identity
from ..._identity.task import predict_identities, predict_identity_teardown
from ..forecast import Forecast
from ..kept_identities import others_roles
from ..listed import parse_list
from ..step import Call, Calls, Step
from ..teardown import Teardown


class Identities(Step):
    """Converges the listed identities. A provider that is no longer needed stays until the teardown."""

    tag = "eks_identities"
    variables: ClassVar[Json] = {
        "eks_pod_identities": {"type": "list", "elements": "dict", "context": IDENTITIES_TRAITS},
        "eks_purge_pod_identities": {"type": "bool", "default": False},
        "eks_oidc_provider": {"type": "bool"},
    }

    def parse(self, variables: Json) -> None:
        self._listed = parse_list(
            "pod_identities",
            variables,
            self.faults,
            options=IDENTITY_OPTIONS,
            parse=partial(parse_identity, defaults={**self.spec.iam, "tags": self.spec.tags}),
            check_together=parse_identities,
        )
        self._kept: dict[str, str] = {}
        self._needs_provider = bool(variables["eks_oidc_provider"]) or any(each.is_irsa for each in self._listed.specs)

    def foresee(self, forecast: Forecast) -> None:
        if self.spec.like_eksctl and forecast.cluster and not forecast.live.owned and self.tag not in self.spec.skipped:
            self.faults.attempt(partial(self._leave_others_roles, forecast))
        listed = self._listed
        for index, each in enumerate(listed.specs):
            if each.is_karpenter and forecast.node_subnets and not each.node_subnets:
                listed.specs[index] = replace(each, node_subnets=forecast.node_subnets)
                listed.entries[index]["node_subnets"] = list(forecast.node_subnets)
        forecast.identities = listed.specs

    def _leave_others_roles(self, forecast: Forecast) -> None:
        """Their pods work, and the file may have fallen behind what those roles allow."""
        listed = self._listed
        self._kept = others_roles(ClusterView(forecast.aws, self.spec.name, forecast.cluster), listed.specs)
        if not self._kept:
            return
        sentence = f"{join_names(self._kept, 5)} keeps an IAM role that the role did not make"
        if listed.purge:
            raise InputError(f"{sentence}, which eks_purge_pod_identities would take away. Set eks_adopt first.")
        forecast.aws.context.warn(f"{sentence}, so the file's rights are not applied. To move them, set eks_adopt.")
        staying = [index for index, each in enumerate(listed.specs) if each.subject not in self._kept]
        self._listed = replace(
            listed, entries=[listed.entries[x] for x in staying], specs=[listed.specs[x] for x in staying]
        )

    def plan(self, forecast: Forecast) -> list[str]:
        aws, spec, cluster, listed = forecast.aws, self.spec, forecast.cluster, self._listed
        changes = []
        if self._needs_provider:
            changes = predict_provider(aws, spec.name, cluster, present=True, tags=spec.tags, ignore=spec.ignore)
        if not listed.is_given:
            forecast.drift.to_purge("pod_identities", lambda: _associations(aws, spec.name), purge=False)
            return changes
        expected = replace(forecast.expected(), oidc_provider=self._needs_provider)
        found = predict_identities(
            aws, spec.name, cluster, listed.specs, purge=listed.purge, ignore=spec.ignore, expected=expected
        )
        forecast.identity_results = found.results
        forecast.drift.note("pod_identities", () if listed.purge else {*found.unlisted} - self._kept.keys())
        return [*changes, *found.changes]

    def calls(self, forecast: Forecast) -> Calls:
        listed, shared = self._listed, {**self.spec.limits, "tags": self.spec.tags}
        options = {**shared, **self.spec.iam, "pod_identities": listed.entries, "purge": listed.purge}
        if forecast.cluster is None:
            options["settle_seconds"] = 0  # Its nodes take longer to come than EKS takes to apply an identity.
        return {
            "oidc_provider": Call(shared) if self._needs_provider else None,
            "pod_identities": Call(options) if listed.specs or listed.purge else None,
        }

    def teardown(self, teardown: Teardown) -> tuple[list[str], Calls]:
        aws, spec, changes = teardown.aws, self.spec, []
        # Whatever an identity has outside the cluster is found through its role.
        if has_identities := any(role.spec.purpose in IDENTITY_PURPOSES for role in teardown.iam_roles):
            found = predict_identity_teardown(aws, spec.name, ignore=spec.ignore)
            teardown.going |= set(found.instances)
            changes = found.changes
        provider = predict_provider(aws, spec.name, None, present=False, tags={}, ignore=spec.ignore)
        removal = None if teardown.outlasts_the_run else Call({**spec.limits, "state": "absent"})
        return [*changes, *provider], {
            "pod_identities": removal if has_identities else None,
            "oidc_provider": removal if provider else None,
        }


def _associations(aws: Aws, cluster: str) -> list[str]:
    listed = aws.optional().items("eks", "ListPodIdentityAssociations", "associations", clusterName=cluster)
    return [f"{each['namespace']}/{each['serviceAccount']}" for each in listed if not each.get("ownerArn")]
