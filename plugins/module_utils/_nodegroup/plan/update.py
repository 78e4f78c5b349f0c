"""The steps that converge a live group. Each is planned from what the one before leaves. Pure."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from ..._aws.held_sizes import SIZES_TAG, STOPPED_SIZES, is_stopped, own_sizes, remembered_sizes, sizes_text
from ..._aws.results import as_result
from ..._aws.rollbacks import why_no_way_back
from ..._core.errors import InputError
from ..._core.steps import Step
from ..._core.tags import MOST_TAGS, MapChange, count_tags, map_change
from ..._core.text import counted
from ..._core.values import Json, minor, snake
from ..._kube.selectors import live_taints
from ..spec.images import CUSTOM, is_older_release
from ..spec.labels_taints import for_eks, taint_change
from ..spec.launch_templates import LaunchTemplate
from ..spec.nodegroup import Hold, NodegroupSpec
from ..spec.scaling import desired_size
from ..spec.settings import SETTINGS
from ..template.contents import SETTINGS_MEMBER
from ..template.draft import Draft
from .immutable import immutable_changes, refuse_immutable_changes
from .steps import CONFIGURE, KNOWN_AFTERWARDS, ROLL, TAG, UNTAG, GroupPlan

# The health issue that a new template version fixes, and that may make other updates fail until it has.
_FIXED_BY_A_ROLL = "Ec2LaunchTemplateVersionMismatch"

# A member of UpdateNodegroupConfig: its name, what is sent, what the group then has, and the lines that say so.
_Change = tuple[str, Any, Any, list[str]]
_Planner = Callable[[NodegroupSpec, Json], Step | None]


def plan_update(
    spec: NodegroupSpec, live: Json, template: LaunchTemplate | None, draft: Draft | None = None
) -> GroupPlan:
    """Return the steps that update a live group. Raise InputError for a change that EKS cannot make.

    `template` is the version to move to, where the task names one that may differ from the live one, and `draft` the
    same for a group's own template. Settings go before a roll, so that the new update_config, sizes and taints
    govern it.
    """
    refuse_immutable_changes(spec, live, immutable_changes(spec, live, template))

    def roll(spec: NodegroupSpec, group: Json) -> Step | None:
        return _roll(spec, group, draft.template if draft else template, draft)

    # The second _configure removes a taint whose key the first one added with another effect.
    updates: list[_Planner] = [_configure, _configure]
    # A stopped group has no node to replace yet.
    updates.insert(0 if _needs_roll_first(live) or is_stopped(live) else len(updates), roll)
    return _chained(spec, live, (_untag, _tag, *updates, _forget_sizes))


def plan_hold(spec: NodegroupSpec, live: Json) -> GroupPlan:
    """Return the steps that hold the group at the sizes of `spec.hold`. Its own are remembered first."""
    return _chained(spec, live, (_remember_sizes, _hold_sizes))


def _chained(spec: NodegroupSpec, live: Json, planners: Iterable[_Planner]) -> GroupPlan:
    steps, group = [], live
    for planner in planners:
        step = planner(spec, group)
        if step and step.after:
            steps.append(step)
            group = step.after
    return GroupPlan(live, tuple(steps))


def _needs_roll_first(live: Json) -> bool:
    return any(issue.get("code") == _FIXED_BY_A_ROLL for issue in live.get("health", {}).get("issues") or ())


def _untag(spec: NodegroupSpec, live: Json) -> Step | None:
    """Before _tag, so that the limit on tags is not passed on the way."""
    tags = live.get("tags") or {}
    change = MapChange({}, map_change(tags, spec.tags, purge=spec.purge_tags).remove)
    after = {**live, "tags": change.applied_to(tags)}
    return Step(UNTAG, {"tagKeys": change.remove}, tuple(_map_lines("tag", change)), after) if change else None


def _tag(spec: NodegroupSpec, live: Json) -> Step | None:
    tags = live.get("tags") or {}
    change = map_change(tags, spec.tags, purge=False)
    after = {**live, "tags": change.applied_to(tags)}
    return Step(TAG, {"tags": change.put}, tuple(_map_lines("tag", change)), after) if change else None


def _remember_sizes(spec: NodegroupSpec, live: Json) -> Step | None:
    own, held = own_sizes(live), _held(spec, live)
    sizes = {**remembered_sizes(live), **{name: own[name] for name in held}}
    if sizes == remembered_sizes(live) or (spec.hold is Hold.CAPPED and held["maxSize"] == own["maxSize"]):
        return None
    if spec.hold is Hold.STOPPED and count_tags({*(live.get("tags") or ()), SIZES_TAG}) > MOST_TAGS:
        raise InputError(
            f"Node group {spec.name} has {MOST_TAGS} tags, and a stop needs one for its sizes: remove one."
        )
    tag, said = {SIZES_TAG: sizes_text(sizes)}, ", ".join(f"{snake(name)} {own[name]}" for name in held)
    return Step(TAG, {"tags": tag}, (f"remember {said}",), {**live, "tags": {**(live.get("tags") or {}), **tag}})


def _hold_sizes(spec: NodegroupSpec, live: Json) -> Step | None:
    """All held sizes are sent, since an autoscaler may raise one before the update arrives."""
    old, held = live["scalingConfig"], _held(spec, live)
    for member, _sent, result, lines in _resized(old, {**old, **held}):
        return Step(CONFIGURE, {member: held}, tuple(lines), {**live, member: result})
    return None


def _held(spec: NodegroupSpec, live: Json) -> dict[str, int]:
    return STOPPED_SIZES if spec.hold is Hold.STOPPED else {"maxSize": max(1, desired_size(live))}


def _forget_sizes(spec: NodegroupSpec, live: Json) -> Step | None:
    """Last, so that a run which is killed before leaves the sizes to the next."""
    tags = dict(live.get("tags") or {})
    if tags.pop(SIZES_TAG, None) is None:
        return None
    return Step(UNTAG, {"tagKeys": [SIZES_TAG]}, ("forget the remembered sizes",), {**live, "tags": tags})


def _configure(spec: NodegroupSpec, live: Json) -> Step | None:
    request, after, lines = {}, dict(live), []
    for changes in (_sizes, _labels, _taints, _settings):
        for member, sent, result, said in changes(spec, live):
            request[member], after[member] = sent, result
            lines += said
    return Step(CONFIGURE, request, tuple(lines), after) if request else None


def _sizes(spec: NodegroupSpec, live: Json) -> Iterator[_Change]:
    """Only sizes that change are sent, so that an autoscaler's latest decision is not overwritten."""
    return _resized(live["scalingConfig"], spec.scaling.applied_to(own_sizes(live)))


def _resized(old: Mapping[str, int], new: Mapping[str, int]) -> Iterator[_Change]:
    changed = {name: size for name, size in new.items() if size != old[name]}
    if changed:
        surplus = old["desiredSize"] - new["desiredSize"]
        removal = f", which removes {counted(surplus, 'node')} regardless of disruption budgets" if surplus > 0 else ""
        moves = ", ".join(f"{snake(name)} from {old[name]} to {size}" for name, size in changed.items())
        yield "scalingConfig", changed, new, [f"change {moves}{removal}"]


def _labels(spec: NodegroupSpec, live: Json) -> Iterator[_Change]:
    labels = live.get("labels") or {}
    change = map_change(labels, spec.labels, purge=spec.purge_labels)
    if change:
        sent = _filled(addOrUpdateLabels=change.put, removeLabels=change.remove)
        yield "labels", sent, change.applied_to(labels), _map_lines("label", change)


def _taints(spec: NodegroupSpec, live: Json) -> Iterator[_Change]:
    taints = live_taints(live)
    change = taint_change(taints, spec.taints, purge=spec.purge_taints).without_shared_keys()
    sent = _filled(addOrUpdateTaints=for_eks(change.put), removeTaints=for_eks(change.remove))
    if sent:
        evicts = {"NoExecute": ", which evicts the pods that do not tolerate it"}
        lines = [f"set taint {taint}{evicts.get(taint.effect, '')}" for taint in change.put]
        lines += [f"remove taint {taint}" for taint in change.remove]
        yield "taints", sent, for_eks(change.applied_to(taints)), lines


def _settings(spec: NodegroupSpec, live: Json) -> Iterator[_Change]:
    for setting in SETTINGS:
        stated, current = spec.settings.get(setting.member, {}), live.get(setting.member)
        differences = as_result(setting.differences(current, stated))
        if differences:
            sent = setting.request(current, stated)
            lines = [f"set {setting.option}.{name} to {json.dumps(value)}" for name, value in differences.items()]
            yield setting.member, sent, sent, lines


def roll_reasons(spec: NodegroupSpec, live: Json, template: LaunchTemplate | None, draft: Draft | None) -> list[str]:
    """Return a phrase for each change that takes new nodes."""
    used = live.get("launchTemplate") or {}
    moves = {
        "Kubernetes": (live.get("version"), spec.version),
        "AMI release": (live.get("releaseVersion"), spec.release_version),
        "launch template version": (used.get("version"), None if draft else template and template.version),
    }
    said = [f"{what} from {old} to {new}" for what, (old, new) in moves.items() if new and new != old]
    return said + ([f"the launch template ({', '.join(draft.changes)})"] if draft else [])


def _roll(spec: NodegroupSpec, live: Json, template: LaunchTemplate | None, draft: Draft | None) -> Step | None:
    _refuse_impossible_version(spec, live)
    current, said = live.get("launchTemplate") or {}, roll_reasons(spec, live, template, draft)
    if not said:
        return None
    request = _image_request(spec, live)
    after = {**live, "releaseVersion": KNOWN_AFTERWARDS, **request}
    if current:
        version = template.version if template else current["version"]
        request["launchTemplate"] = {"id": current["id"], "version": version}
        after["launchTemplate"] = {**current, "version": version}
    if draft:
        after[SETTINGS_MEMBER] = draft.contents.shown(draft.before)
    size = desired_size(live)
    budgets = " regardless of disruption budgets" if spec.force else ""
    effect = f", which replaces {counted(size, 'node')}{budgets}" if size else ""
    return Step(ROLL, request | _filled(force=spec.force), (f"update {' and '.join(said)}{effect}",), after)


def _image_request(spec: NodegroupSpec, live: Json) -> Json:
    """EKS may take an omitted version for the cluster's, and an omitted release for the latest, so both are sent."""
    if live.get("amiType") == CUSTOM:
        return {}
    version = spec.version or live["version"]
    kept_release = live.get("releaseVersion") if version == live["version"] else None
    return _filled(version=version, releaseVersion=spec.release_version or kept_release)


def _refuse_impossible_version(spec: NodegroupSpec, live: Mapping[str, Any]) -> None:
    if live.get("amiType") == CUSTOM:
        stated = {"version": spec.version, "releaseVersion": spec.release_version}
        if any(value and value != live.get(member) for member, value in stated.items()):
            raise InputError(
                f"Node group {spec.name} runs a custom image, so version and release_version cannot move it: "
                "give the new image as image_id, or in a new version of its launch_template."
            )
    elif spec.version and minor(spec.version) < minor(live["version"]):
        if refusal := why_no_way_back(live["version"], spec.version, allowed=spec.allow_rollback):
            raise InputError(f"Node group {spec.name} {refusal}")
    elif is_older_release(spec.release_version or "", live.get("releaseVersion", "")):
        raise InputError(
            f"Node group {spec.name} runs release {live['releaseVersion']}, and EKS cannot take it back to "
            f"{spec.release_version}, so nothing was changed. With 'roll: blue_green', a new group takes it."
        )


def _map_lines(noun: str, change: MapChange) -> list[str]:
    put = [f"set {noun} {key}={value}" for key, value in change.put.items()]
    return put + [f"remove {noun} {key}" for key in change.remove]


def _filled(**members: Any) -> Json:
    return {name: value for name, value in members.items() if value}
