"""What eks_oidc_provider does, and its prediction. The issuer is never contacted: IAM fetches its certificate."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from .._aws.errors import AwsError
from .._aws.lookup import find_cluster
from .._aws.policies import listed
from .._aws.principals import IAM_LAG_SECONDS
from .._aws.session import Aws
from .._aws.tag_lists import tag_list, tags_of
from .._aws.target import connect_aws
from .._core.checks import Checks
from .._core.context import Context
from .._core.convergence import Convergence
from .._core.driver import converge, predict
from .._core.errors import InputError, ServiceError
from .._core.findings import ERROR, PERMANENT, Finding
from .._core.parallel import parallel_map
from .._core.report import Ignore
from .._core.resource import Resource
from .._core.steps import Effect, Plan, Step
from .._core.tags import CLUSTER_TAG, MOST_TAGS, PURPOSE_TAG, count_tags, iam_tag_faults, map_change, parse_tags
from .._core.text import join_names
from .._core.values import Json, cluster_name, given
from .._core.writes import Clearance, Write, judge
from .._iam.inventory import list_roles
from .._iam.trust import STS_AUDIENCE
from .cluster import ClusterView, issuer_of, read_provider, usable_cluster

CODES = {
    "oidc_provider_in_use": """
        Roles trust the OIDC provider that is to be deleted, and its cluster exists. Their pods would lose their AWS
        rights.
    """,
}

DELETE_PROVIDER = Write(
    ("iam:DeleteOpenIDConnectProvider",),
    "The OIDC provider's `state: absent`; a teardown",
    "A provider with the collection's ownership tags goes.",
    {"oidc_provider_in_use": "the AWS rights of pods that use IRSA"},
)
# IAM may fail to reach the issuer of a cluster that is new.
_ISSUER_SECONDS = 60.0


class _ProviderResource(Resource[list[Json]]):
    def __init__(self, view: ClusterView) -> None:
        self.subject = f"OIDC provider of cluster {view.home.cluster}"
        self._view, self._aws = view, view.aws
        # Stored format.
        self._ownership = {CLUSTER_TAG: view.home.mark, PURPOSE_TAG: "oidc_provider"}

    def _is_ours(self, provider: Json) -> bool:
        return self._ownership.items() <= tags_of(provider).items()

    def send(self, step: Step, live: list[Json] | None) -> None:
        self._aws.call("iam", step.operation, **step.request)


class PresentProvider(_ProviderResource):
    """Makes the provider. One that someone else made is used as it is."""

    unseen_seconds = IAM_LAG_SECONDS

    def __init__(self, view: ClusterView, tags: Mapping[str, str]) -> None:
        super().__init__(view)
        self._tags = {**tags, **self._ownership}

    def read(self) -> list[Json] | None:
        found = read_provider(self._aws, self._view.provider_arn) if issuer_of(self._view.described) else None
        return [found] if found else None

    def plan(self, live: list[Json] | None) -> Plan:
        before = _settings(live[0]) if live else {}
        if live and not self._is_ours(live[0]):
            if STS_AUDIENCE not in before["audiences"]:
                raise InputError(
                    f"{live[0]['Arn']} lacks the audience {STS_AUDIENCE}, so IRSA cannot work. nodeready.aws did not "
                    "make it and never changes it: add that client id to it."
                )
            return Plan(before, before)
        old = before or {"audiences": [], "tags": {}}
        after = {"audiences": sorted({*old["audiences"], STS_AUDIENCE}), "tags": {**old["tags"], **self._tags}}
        faults = list(iam_tag_faults(self._tags))
        if (count := count_tags(after["tags"])) > MOST_TAGS:
            faults.append(f"The {self.subject} would have {count} tags with its own, but AWS allows {MOST_TAGS}.")
        if faults:
            raise InputError("\n".join(faults))
        if live is None:
            request: Json = {"Url": issuer_of(self._view.described), "ClientIDList": [STS_AUDIENCE]}
            request["Tags"] = tag_list(self._tags)
            return Plan({}, after, (Step("CreateOpenIDConnectProvider", request, ("creating",), effect=Effect.CREATE),))
        key, steps = {"OpenIDConnectProviderArn": live[0]["Arn"]}, []
        if after["audiences"] != before["audiences"]:
            request = {**key, "ClientID": STS_AUDIENCE}
            steps.append(Step("AddClientIDToOpenIDConnectProvider", request, ("adding the audience",)))
        if tags := map_change(before["tags"], self._tags, purge=False).put:
            steps.append(Step("TagOpenIDConnectProvider", {**key, "Tags": tag_list(tags)}, ("changing tags",)))
        return Plan(before, after, tuple(steps))

    def retry_seconds(self, step: Step, error: ServiceError) -> float:
        unreached = isinstance(error, AwsError) and error.code == "OpenIdIdpCommunicationError"
        return _ISSUER_SECONDS if unreached else super().retry_seconds(step, error)

    def result(self, live: list[Json] | None, plan: Plan) -> Json:
        issuer = issuer_of(self._view.described)
        known = given(issuer=issuer, arn=issuer and self._view.provider_arn)
        return {**known, "owned": not live or self._is_ours(live[0]), **plan.after}


class AbsentProvider(_ProviderResource):
    """Deletes every provider with the cluster's tags, so also that of an earlier cluster of its name."""

    present = False

    def read(self) -> list[Json] | None:
        listing = self._aws.call("iam", "ListOpenIDConnectProviders")["OpenIDConnectProviderList"]
        # The host of an issuer names its region.
        arns = sorted(each["Arn"] for each in listing if f".{self._aws.region}." in each["Arn"])
        found = list(filter(None, parallel_map(partial(read_provider, self._aws), arns)))
        if any(each["Arn"] == self._view.provider_arn and not self._is_ours(each) for each in found):
            self._aws.context.warn(f"The {self.subject} was not made by nodeready.aws, so it was left alone.")
        return list(filter(self._is_ours, found)) or None

    def plan(self, live: list[Json] | None) -> Plan:
        steps = [
            Step("DeleteOpenIDConnectProvider", {"OpenIDConnectProviderArn": arn}, ("deleting",), effect=Effect.DELETE)
            for arn in (each["Arn"] for each in live or ())
        ]
        return Plan({each["Arn"]: _settings(each) for each in live or ()}, {}, tuple(steps))

    def result(self, live: list[Json] | None, plan: Plan) -> Json:
        return {"deleted": list(plan.before)}


def _settings(provider: Json) -> Json:
    return {"audiences": sorted(provider.get("ClientIDList") or ()), "tags": tags_of(provider)}


def manage_provider(params: Json, context: Context) -> Json:
    """Converge the cluster's OIDC provider."""
    name, aws = cluster_name(params["cluster_name"]), connect_aws(params, context)
    if params["state"] == "present":
        tags = parse_tags(params["tags"], "tags") or {}
        return converge(context, PresentProvider(ClusterView(aws, name, usable_cluster(aws, name)), tags))
    view = ClusterView(aws, name, find_cluster(aws, name))
    return converge(context, AbsentProvider(view), partial(_preflight, view, params["ignore"]))


def predict_provider(
    aws: Aws, name: str, cluster: Json | None, *, present: bool, tags: Mapping[str, str], ignore: Ignore
) -> list[str]:
    """Return a line for what eks_oidc_provider would change, or raise what it would refuse.

    `cluster` is None if it is yet to be made, or will have been deleted.
    """
    view = ClusterView(aws, name, cluster)
    if present:
        return predict(aws.context, [PresentProvider(view, tags)])
    return predict(aws.context, [AbsentProvider(view)], partial(_preflight, view, ignore))


def _preflight(view: ClusterView, ignore: Ignore, planned: Sequence[Convergence[AbsentProvider]]) -> Clearance:
    in_service = view.provider_arn in planned[0].plan.before
    checks: Checks = {"for roles that trust the provider": partial(_trusting_roles, view)} if in_service else {}
    return judge(view.aws.context, [DELETE_PROVIDER], checks, ignore, "The OIDC provider was not deleted.")


def _trusting_roles(view: ClusterView) -> Iterator[Finding]:
    def trusts_provider(role: Json) -> bool:
        principals = (each.get("Principal") for each in listed(role["AssumeRolePolicyDocument"].get("Statement")))
        return any(isinstance(each, dict) and view.provider_arn in listed(each.get("Federated")) for each in principals)

    if names := {role["RoleName"] for role in list_roles(view.aws) if trusts_provider(role)}:
        yield Finding(
            "oidc_provider_in_use",
            ERROR,
            f"Cluster/{view.home.cluster}",
            f"Its provider is trusted by the role {join_names(names, 6)}, which no pod could then assume.",
            "Delete those roles, or move their pods to Pod Identity, first.",
            PERMANENT,
        )
