"""Access entries and the identities of workloads as entries of the role's lists. Pure."""

from __future__ import annotations

from ..._aws.arns import principal_key
from ..._aws.policies import CLUSTER_ADMIN, policy_name
from ..._core.values import Json, JsonView, filled
from ..._iam.controllers.catalog import CONTROLLERS
from ..._iam.presets import INLINE_POLICY, KARPENTER_NODE
from ..._identity.service_account import MARK_LABEL
from ..._identity.spec import IRSA, ROLE_ANNOTATION
from .draft import Draft
from .survey import Survey

_AWS_POLICY = ":iam::aws:policy/"


def node_roles(survey: Survey) -> set[tuple[str, str, str]]:
    """Return the roles that get into the cluster with their group, their profile or Auto Mode, or as Karpenter's."""
    arns = [
        *(each.described["nodeRole"] for each in survey.groups.values()),
        *(each["podExecutionRoleArn"] for each in survey.profiles),
        *filter(None, [(survey.cluster.get("computeConfig") or {}).get("nodeRoleArn")]),
        *(each.arn for each in survey.made_roles if each.spec.purpose == KARPENTER_NODE),
    ]
    return set(map(principal_key, arns))


def stated_entries(survey: Survey) -> list[Json]:
    """Return the access entries that EKS has not made by itself."""
    automatic = node_roles(survey)
    found = [
        each
        for each in survey.entries
        if principal_key(each["principal_arn"]) not in automatic
        and ":role/aws-service-role/" not in each["principal_arn"]
    ]
    # The role has EKS make its creator an admin. That entry is the first, and bears no tag.
    first = min(found, key=lambda each: each["created"], default=None)
    is_creator = first and survey.live.owned and not first["tags"]
    return [each for each in found if not (is_creator and each is first and _is_plain_admin(each))]


def _is_plain_admin(entry: JsonView) -> bool:
    policies = {policy_name(policy): scope for policy, scope in entry["access_policies"].items()}
    return not entry["kubernetes_groups"] and policies.keys() == {CLUSTER_ADMIN} and not policies[CLUSTER_ADMIN]


def access_entries(draft: Draft) -> list[Json]:
    """Return eks_access_entries."""
    return [_access_entry(draft, each) for each in stated_entries(draft.survey)]


def _access_entry(draft: Draft, live: JsonView) -> Json:
    arn, is_standard = live["principal_arn"], live["type"] == "STANDARD"
    # EKS chooses the name of a node, and that of anyone else who is given none.
    is_chosen = is_standard and live["username"] != arn and not str(live["username"]).endswith("/{{SessionName}}")
    policies = [
        {"policy": name, "namespaces": namespaces} if namespaces else name
        for policy, namespaces in sorted(live["access_policies"].items())
        for name in [policy_name(policy)]
    ]
    return filled(
        principal_arn=arn,
        type=None if is_standard else live["type"],
        username=live["username"] if is_chosen else None,
        kubernetes_groups=live["kubernetes_groups"] if is_standard else None,
        access_policies=policies,
        **draft.pairs("tags", live["tags"], f"the access entry of {arn}"),
    )


def pod_identities(draft: Draft) -> list[Json]:
    """Return eks_pod_identities. An association goes before an annotation, as it does for a pod."""
    survey, found = draft.survey, {}
    of_addons = {each.get("serviceAccountRoleArn") for each in survey.addons}
    for account in survey.inside.accounts if survey.has_provider else ():
        if (arn := account["annotations"][ROLE_ANNOTATION]) not in of_addons:
            # Whoever has made the account goes on annotating it.
            is_ours = MARK_LABEL in (account.get("labels") or {})
            found[account["namespace"], account["name"]] = filled(
                method=IRSA, create_service_account=None if is_ours else False, **_role(draft, arn)
            )
    for each in survey.associations:
        key = each["namespace"], each["serviceAccount"]
        tags = draft.pairs("tags", each.get("tags"), f"the identity {'/'.join(key)}").get("tags")
        found[key] = filled(
            **_role(draft, each["roleArn"]),
            target_role_arn=each.get("targetRoleArn"),
            disable_session_tags=each.get("disableSessionTags") or None,
            tags=tags,
        )
        if each.get("policy"):
            draft.left_out.append(f"The session policy of the identity {'/'.join(key)}.")
        if each.get("ownerArn"):
            del found[key]
    return [
        {"namespace": place, "service_account": name, **options} for (place, name), options in sorted(found.items())
    ]


def _role(draft: Draft, arn: str) -> Json:
    """A role that this collection has made is stated by its rights, so that it stays the role's to keep."""
    if (rights := draft.survey.rights.get(arn)) is None:
        return {"role_arn": arn}
    presets = [name for name in CONTROLLERS if f"{INLINE_POLICY}-{name.replace('_', '-')}" in rights.inline]
    implied = {policy for name in presets for policy in CONTROLLERS[name].policies}
    names = (each.partition(_AWS_POLICY)[2] or each for each in rights.attached)
    made = next(each for each in draft.survey.made_roles if each.arn == arn)
    path = "/".join(arn.split("/")[1:-1])
    return filled(
        preset=presets,
        policies=[each for each in names if each not in implied],
        inline_policy=rights.inline.get(INLINE_POLICY),
        role_name=None if made.spec.name.startswith(f"eks-{made.spec.home.cluster}"[:32]) else made.spec.name,
        path=path and f"/{path}/",
    )
