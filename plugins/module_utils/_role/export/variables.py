"""A surveyed cluster as the role's variables, without those that a run would assume. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..._aws.arns import principal_key
from ..._aws.cluster_settings import cluster_settings
from ..._aws.held_sizes import is_stopped, own_sizes
from ..._core.tags import OWNED_PREFIXES
from ..._core.text import counted, join_names
from ..._core.values import Json, JsonView, filled
from ..._core.yaml_reader import first_document
from ..._health.system import is_fargate
from ..._iam.presets import KARPENTER_NODE
from ..._vpc.parts import NETWORK_TAG
from ..plan import BASE_ADDONS, EBS_DRIVER, IDENTITY_AGENT
from .draft import Draft, besides, holds_secret
from .groups import group_variables
from .identities import access_entries, node_roles, pod_identities, stated_entries
from .rules import rule_entries
from .survey import Survey

_NEW_MODE = "API_AND_CONFIG_MAP"
# EKS takes one of these where it is given none.
_USUAL_RANGES = ("10.100.0.0/16", "172.20.0.0/16")
_BEYOND_THE_ROLE = {"remoteNetworkConfig": "The networks of its hybrid nodes.", "outpostConfig": "Its Outpost."}


def shared_tags(survey: Survey) -> dict[str, str]:
    """Return the cluster's tags that all its parts have too, since eks_tags would go onto those."""
    parts: list[JsonView] = [
        *(each.described for each in survey.groups.values()),
        *(*survey.addons, *survey.profiles, *stated_entries(survey)),
        *(each for each in survey.associations if not each.get("ownerArn")),
    ]
    return {
        key: value
        for key, value in _own_tags(survey).items()
        if all((each.get("tags") or {}).get(key) == value for each in parts) and not holds_secret({key: value})
    }


def _own_tags(survey: Survey) -> dict[str, str]:
    tags = sorted((survey.cluster.get("tags") or {}).items())
    return {key: value for key, value in tags if not key.startswith(OWNED_PREFIXES)}


def as_variables(survey: Survey, place: Mapping[str, str], tags: Mapping[str, str]) -> tuple[Json, list[str]]:
    """Return the variables, with these as eks_tags, and a sentence for each thing that they do not state."""
    draft = Draft(survey, tags)
    identities = pod_identities(draft)
    has_nodes = any(
        own_sizes(each.described)["desiredSize"] and (survey.is_stopped or not is_stopped(each.described))
        for each in survey.groups.values()
    )
    variables = {
        "eks_cluster_name": survey.cluster["name"],
        **{f"eks_{name}": value for name, value in place.items()},
        **filled(eks_state="stopped" if survey.is_stopped else None),
        **_control_plane(draft),
        **filled(eks_security_group_rules=rule_entries(draft)),
        **filled(eks_tags=dict(tags), eks_access_entries=access_entries(draft)),
        **_addons(draft, needs_agent=any("method" not in each for each in identities)),
        **group_variables(draft, draft.settings["subnets"]),
        **filled(
            eks_fargate_profiles=[_profile(draft, each) for each in survey.profiles],
            eks_oidc_provider=(survey.has_provider and all("method" not in each for each in identities)) or None,
            eks_pod_identities=identities,
            eks_min_nodes=None if has_nodes or survey.inside.nodes or draft.settings["auto_mode"] else 0,
        ),
    }
    return variables, [*draft.left_out, *_beyond_the_role(survey, tags)]


def _control_plane(draft: Draft) -> Json:
    live, cluster = draft.settings, draft.survey.cluster
    usual = cluster_settings({"kubernetesNetworkConfig": {"ipFamily": live["ip_family"]}})
    usual |= {"authentication_mode": _NEW_MODE, "ip_family": "ipv4", "tags": live["tags"]}
    usual |= {"service_ipv4_cidr": live["service_ipv4_cidr"]} if live["service_ipv4_cidr"] in _USUAL_RANGES else {}
    usual |= {
        option: live[option] for option in ("role_arn", "auto_mode_node_role_arn") if draft.purpose_of(live[option])
    }
    # The role finds its own network by the cluster's tag.
    usual |= (
        {"subnets": live["subnets"], "endpoint_private_access": True} if NETWORK_TAG in cluster.get("tags", {}) else {}
    )
    stated = besides(live, usual)
    if live["auto_mode"]:
        stated["auto_mode_node_pools"] = live["auto_mode_node_pools"]
    stated |= filled(log_retention_days=draft.survey.log_days or None)
    return {f"eks_{name}": value for name, value in stated.items()}


def _addons(draft: Draft, *, needs_agent: bool) -> Json:
    """What the role would add by itself, and the cluster does without, is stated as absent."""
    survey, auto_mode = draft.survey, draft.settings["auto_mode"]
    entries = [_addon(draft, each) for each in survey.addons]
    installed = {each["addonName"] for each in survey.addons}
    needs_agent |= any("pod_identity" in each for each in entries)
    added = [] if auto_mode else [*(BASE_ADDONS if draft.is_owned else ()), *([IDENTITY_AGENT] if needs_agent else ())]
    absent = [{"name": name, "state": "absent"} for name in added if name not in installed]
    has_storage = draft.is_owned and EBS_DRIVER in installed and not absent
    assumed = {*added, *([EBS_DRIVER, IDENTITY_AGENT] if has_storage else ())} if draft.is_owned else set()
    listed = [
        each if len(each) > 1 else each["name"] for each in entries if len(each) > 1 or each["name"] not in assumed
    ]
    return filled(eks_addons=[*listed, *absent], eks_storage=False if draft.is_owned and not has_storage else None)


def _addon(draft: Draft, live: JsonView) -> Json:
    name = live["addonName"]
    configuration = first_document(live.get("configurationValues") or "")
    if holds_secret(configuration):
        draft.left_out.append(f"The configuration of add-on {name}, which holds a secret.")
        configuration = None
    own = (x for x in draft.survey.associations if x["associationArn"] in (live.get("podIdentityAssociations") or ()))
    return filled(
        name=name,
        version=None if live["addonVersion"] == live["defaultVersion"] else live["addonVersion"],
        configuration=configuration,
        service_account_role_arn=live.get("serviceAccountRoleArn"),
        pod_identity=[
            {"service_account": each["serviceAccount"], "role_arn": each["roleArn"]}
            for each in own
            if not (draft.is_owned and draft.purpose_of(each["roleArn"]) == "ebs_csi")
        ],
        **draft.pairs("tags", live.get("tags"), f"add-on {name}"),
    )


def _profile(draft: Draft, live: JsonView) -> Json:
    name, role = live["fargateProfileName"], live["podExecutionRoleArn"]
    return filled(
        name=name,
        selectors=[filled(namespace=each.get("namespace"), labels=each.get("labels")) for each in live["selectors"]],
        role_arn=None if draft.purpose_of(role) else role,
        subnets=sorted(live["subnets"]),
        **draft.pairs("tags", live.get("tags"), f"Fargate profile {name}"),
    )


def _beyond_the_role(survey: Survey, tags: Mapping[str, str]) -> Iterator[str]:
    if alone := _own_tags(survey).keys() - tags.keys():
        yield f"Of the cluster's tags, {join_names(alone, 50)}: eks_tags would go onto all its parts too."
    yield from (sentence for member, sentence in _BEYOND_THE_ROLE.items() if survey.cluster.get(member))
    if survey.capabilities:
        yield f"The capability {join_names(survey.capabilities, 10)}."
    if survey.identity_providers:
        yield f"The OIDC identity provider {join_names(survey.identity_providers)}."
    known = node_roles(survey) | {principal_key(each["principal_arn"]) for each in survey.entries}
    if mapped := [arn for arn in survey.inside.mapped if principal_key(arn) not in known]:
        yield f"What aws-auth gives to {join_names(mapped, 10)}. The role grants access by access entries."
    is_launched = any(each.spec.purpose == KARPENTER_NODE for each in survey.made_roles)
    others = [each for each in survey.inside.nodes if not each.group and not is_fargate(each)]
    if others and not is_launched and not (survey.cluster.get("computeConfig") or {}).get("enabled"):
        yield f"{counted(len(others), 'node')} in no managed group: self-managed, or Karpenter's."
