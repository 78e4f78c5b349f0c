"""Managed groups as entries of eks_nodegroups. Pure."""

from __future__ import annotations

from collections.abc import Sequence

from ..._aws.held_sizes import is_stopped, own_sizes
from ..._aws.results import as_result
from ..._core.values import Json, filled
from ..._kube.selectors import live_taints
from ..._nodegroup.plan.scaling_group_tags import tags_for
from ..._nodegroup.spec.images import CUSTOM, DEFAULT_INSTANCE_TYPE, USUAL_DISK_GIB, Machine, infer_ami_type
from ..._nodegroup.spec.settings import SETTINGS
from ..._nodegroup.template.contents import SETTINGS_MEMBER, TemplateContents
from ..._nodegroup.template.data import contents_of
from ..._nodegroup.template.ownership import owns_template
from ..groups import template_defaults
from .draft import Draft, besides, holds_secret
from .survey import Group

# A default for one of these would also hold for a group that is added later, where it is more likely wrong than right.
_OF_ONE_GROUP = ("name", "state", "version", "launch_template", "labels", "taints", "scaling_config")


def group_variables(draft: Draft, subnets: Sequence[str]) -> Json:
    """Return eks_nodegroups, with what all groups share in their defaults. New groups go into `subnets`."""
    entries = [_entry(draft, name, group, subnets) for name, group in draft.survey.groups.items()]
    first, *others = entries or [{}]
    shared = {
        name: value
        for name, value in first.items()
        if others and name not in _OF_ONE_GROUP and all(each.get(name) == value for each in others)
    }
    return {**filled(eks_nodegroup_defaults=shared), "eks_nodegroups": [besides(each, shared) for each in entries]}


def _entry(draft: Draft, name: str, group: Group, subnets: Sequence[str]) -> Json:
    live, sizes, of = group.described, own_sizes(group.described), f"node group {name}"
    types, image = live.get("instanceTypes") or [], live.get("amiType")
    usual_image = infer_ami_type([Machine.guess(each) for each in types or [DEFAULT_INSTANCE_TYPE]])
    is_behind = image != CUSTOM and live.get("version") != draft.settings["version"]
    template = _template(draft, group, of)
    entry = filled(
        name=name,
        state="stopped" if is_stopped(live) and not draft.survey.is_stopped else None,
        version=live.get("version") if is_behind else None,
        instance_types=None if types == [DEFAULT_INSTANCE_TYPE] and "launch_template" not in template else types,
        ami_type=None if image in (usual_image, CUSTOM) else image,
        capacity_type=None if live.get("capacityType") == "ON_DEMAND" else live.get("capacityType"),
        # An autoscaler may own the size.
        scaling_config={
            "min_size": sizes["minSize"],
            "max_size": sizes["maxSize"],
            "initial_size": sizes["desiredSize"],
        },
        node_role=None if draft.purpose_of(live["nodeRole"]) == "node" else live["nodeRole"],
        subnets=None if {*live["subnets"]} == {*subnets} else sorted(live["subnets"]),
        **template,
        **draft.pairs("labels", live.get("labels"), of),
        taints=[f"{each.key}{'=' * bool(each.value)}{each.value}:{each.effect}" for each in live_taints(live)],
        **draft.pairs("tags", live.get("tags"), of),
        **{
            each.option: as_result(besides(live.get(each.member) or {}, {**each.implied, **each.required}))
            for each in SETTINGS
        },
    )
    parts = {name for name in ("labels", "taints", "tags") if name in entry} | (
        {"tags"} if draft.shared_tags else set()
    )
    parts |= {"zero", "labels", "taints"} if sizes["minSize"] == 0 else set()
    wanted = tags_for(
        {**live, SETTINGS_MEMBER: _contents(draft, group).shown()} if _is_own(draft, group) else live, parts
    )
    is_in_step = group.scaling_tags is None or wanted.items() <= group.scaling_tags.items()
    return entry if is_in_step else {**entry, "propagate_tags": False}


def _is_own(draft: Draft, group: Group) -> bool:
    return group.template is not None and owns_template(draft.survey.cluster["name"], group.described)


def _contents(draft: Draft, group: Group) -> TemplateContents:
    if group.template is None:
        raise ValueError("The group has no template.")
    return contents_of(group.template, group.described.get("amiType"), draft.survey.cluster)


def _template(draft: Draft, group: Group, of: str) -> Json:
    """Someone else's template is named, since the role never changes that. Its own is stated setting by setting."""
    live = group.described
    if "launchTemplate" not in live:
        access = live.get("remoteAccess") or {}
        return filled(
            disk_size=None if live.get("diskSize") == USUAL_DISK_GIB else live.get("diskSize"),
            remote_access=filled(ec2_ssh_key=access.get("ec2SshKey"), source_sg=access.get("sourceSecurityGroups")),
        )
    if not owns_template(draft.survey.cluster["name"], live):
        return {"launch_template": {key: live["launchTemplate"][key] for key in ("id", "version")}}
    if group.template is None:
        return {}
    contents = _contents(draft, group)
    usual = TemplateContents.usual(contents.family, own_image=bool(contents.image_id)).shown()
    given = template_defaults(draft.shared_tags, owned=draft.is_owned)
    shown = contents.shown()
    if contents.placement_group == group.template.name:
        del shown["placement_group"]
    if shown.pop("user_data", None):
        draft.left_out.append(f"The user data of {of}, which may hold a secret.")
    if holds_secret(shown.get("kubelet")):
        draft.left_out.append(f"The kubelet settings of {of}, which may hold a secret.")
        del shown["kubelet"]
    for option in shown.keys() & {"root_volume", "metadata_options"}:
        shown[option] = besides(shown[option], {**usual.get(option, {}), **given.get(option, {})})
    # What is stated displaces all tags but those of eks_tags.
    tags = besides(shown.pop("instance_tags", {}), draft.shared_tags)
    if holds_secret(tags):
        draft.left_out.append(f"The instance tags of {of}, which may hold a secret.")
    return filled(**shown, instance_tags=None if holds_secret(tags) else tags)
