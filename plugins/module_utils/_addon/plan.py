"""What a task asks of an add-on, and the request that brings it about. Pure."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._aws.addon_versions import Offer, version_key
from .._aws.writes import tag_steps
from .._core.errors import InputError
from .._core.steps import Effect, Plan, Step
from .._core.tags import map_change
from .._core.text import join_names
from .._core.values import Json, given
from .spec import DEFAULT, LATEST, AddonSpec, parse_configuration


@dataclass(frozen=True)
class Change:
    """Describes what a task will do to one add-on."""

    wanted: AddonSpec
    # Its status in EKS, or None if it is not there.
    status: str | None = None
    # Its settings now, which are empty if it is to be created, and those that get new values.
    before: Json = field(default_factory=dict)
    settings: Json = field(default_factory=dict)
    retags: bool = False
    # False where the version stands in for the default of a Kubernetes version that EKS has yet to choose.
    version_known: bool = True
    # The ids of Pod Identity associations that an earlier add-on of this name left, and that this one makes anew.
    leftovers: tuple[str, ...] = ()

    @property
    def exists(self) -> bool:
        """Whether EKS has the add-on, in any status."""
        return self.status is not None

    @property
    def removes(self) -> bool:
        """Whether the task has to delete it. One that is being deleted already needs no call."""
        return not self.wanted.present and self.status not in (None, "DELETING")

    @property
    def version(self) -> str | None:
        """The version that it has after the change."""
        return self.settings.get("version") or self.before.get("version")

    def summary(self) -> str:
        """Return one line that says what changes, or '' if nothing does."""
        subject, old = f"add-on {self.wanted.name}", self.before.get("version")
        if not self.wanted.present:
            kept = ", keeping its Kubernetes objects" if self.wanted.preserve else ""
            return f"delete {subject}{kept}" if self.removes else ""
        if not self.before:
            return f"create {subject} {self.version}" if self.version_known else f"create {subject}"
        moves = f" from {old} to {self.version}" if self.version != old else ""
        others = [key for key in self.settings if not (moves and key == "version")] + (["tags"] if self.retags else [])
        return f"update {subject}{moves}{f' ({join_names(others, 5)})' if others else ''}" if moves or others else ""


@dataclass(frozen=True)
class LiveAddon:
    """Holds DescribeAddon's reply, and its role ARNs by service account if the task states any."""

    reply: Json
    pod_identity: dict[str, str] | None = None

    @property
    def usable(self) -> bool:
        """Whether it can be updated. One that failed to install, or is being deleted, cannot."""
        return self.reply["status"] not in ("CREATE_FAILED", "DELETING")


def needs_offer(wanted: AddonSpec, live: LiveAddon | None) -> bool:
    """Return whether the plan has to choose a version."""
    installed = live.reply.get("addonVersion") if live and live.usable else None
    return wanted.present and (installed is None or not (wanted.version is None or wanted.is_pinned_to(installed)))


def change_of(wanted: AddonSpec, live: LiveAddon | None, offer: Offer | None) -> Change:
    """Return what differs. Without an offer, the version is the installed one, or else as the task states it."""
    status = live.reply["status"] if live else None
    before = settings(live.reply, live.pod_identity) if live and live.usable else {}
    version = before.get("version") or wanted.version or DEFAULT
    if offer:
        version = choose_version(wanted, offer, before.get("version"))
    new = differences(wanted, version, before)
    if status == "UPDATE_FAILED" and not new:
        # EKS may show the values of an update that failed, so what the task states is sent again.
        new = differences(wanted, wanted.version and version, {})
    tags = map_change(live.reply.get("tags") or {}, wanted.tags, purge=wanted.purge_tags) if live and before else None
    known = bool(wanted.pinned or before or (offer and offer.kubernetes))
    return Change(wanted, status, before, new, retags=bool(tags), version_known=known)


def plan_addon(change: Change, live: LiveAddon | None) -> Plan:
    """Return the calls that bring the change about."""
    wanted, reply = change.wanted, live.reply if live else {}
    tags = reply.get("tags") or {}
    before = {**change.before, "tags": tags} if change.before else {}
    if not wanted.present:
        deletion = Step("DeleteAddon", {"preserve": wanted.preserve}, ("deleting",), effect=Effect.DELETE)
        return Plan(before, {}, (deletion,) if change.removes else ())
    retag = map_change(tags if before else {}, wanted.tags, purge=wanted.purge_tags)
    after = {**change.before, **change.settings, "tags": retag.applied_to(tags if before else {})}
    call = request(wanted, change.settings, change.before)
    if not before:
        creation = Step("CreateAddon", call | given(tags=wanted.tags or None), ("creating",), effect=Effect.CREATE)
        return Plan({}, after, (*map(_dissociation, change.leftovers), *_discarding(wanted, reply), creation))
    lines = tuple(f"changing {key}" for key in change.settings)
    update = [Step("UpdateAddon", call, lines, effect=Effect.UPDATE)] if lines else []
    return Plan(before, after, (*update, *tag_steps(reply["addonArn"], tags, retag)))


def _dissociation(association_id: str) -> Step:
    return Step("DeletePodIdentityAssociation", {"associationId": association_id}, (), effect=Effect.REMOVE)


def _discarding(wanted: AddonSpec, reply: Json) -> Iterator[Step]:
    """Yield the steps that delete an add-on that failed to install."""
    if reply.get("status") != "CREATE_FAILED":
        return
    # preserve would keep these too, and a new add-on cannot take over an association that exists.
    for arn in reply.get("podIdentityAssociations") or () if wanted.pod_identity is not None else ():
        yield _dissociation(arn.rpartition("/")[2])
    # preserve leaves every Kubernetes object in place, such as the self-managed copy that it conflicted with.
    yield Step("DeleteAddon", {"preserve": True}, (), effect=Effect.DELETE)


def choose_version(wanted: AddonSpec, offer: Offer, current: str | None) -> str | None:
    """Return the version to have. Raise InputError if EKS does not offer the add-on, or the pinned version.

    'default' and 'latest' never step back from a newer version that suits the cluster.
    """
    if not offer.versions:
        raise InputError(f"EKS has no add-on named {wanted.name}{offer.scope}.")
    if wanted.pinned:
        if not (builds := list(filter(wanted.is_pinned_to, offer.versions))):
            raise InputError(
                f"EKS has no version {wanted.version} of add-on {wanted.name}{offer.scope}: "
                f"the newest are {', '.join(offer.versions[:3])}."
            )
        return current if current in builds else builds[0]
    target = offer.versions[0] if wanted.version == LATEST else offer.default or offer.versions[0]
    return current if current in offer.versions and version_key(current) > version_key(target) else target


def settings(addon: Mapping[str, Any], pod_identity: dict[str, str] | None) -> Json:
    """Return the settings in a DescribeAddon reply, under the names of the module's options."""
    return {
        "version": addon.get("addonVersion"),
        "configuration": parse_configuration(addon.get("configurationValues") or "", addon["addonName"]),
        "service_account_role_arn": addon.get("serviceAccountRoleArn"),
        **given(pod_identity=pod_identity),
    }


def differences(wanted: AddonSpec, version: str | None, live: Json) -> Json:
    """Return the settings that the task states and that differ from `live`, with their new values."""
    stated = given(
        version=version,
        configuration=wanted.configuration,
        service_account_role_arn=wanted.service_account_role_arn,
        pod_identity=wanted.pod_identity,
    )
    return {key: value for key, value in stated.items() if value != live.get(key)}


def request(wanted: AddonSpec, changes: Json, live: Json) -> Json:
    """Return the members of UpdateAddon, or with an empty `live` of CreateAddon.

    The IRSA role is always repeated, as omitting it drops it.
    """
    configuration, identities = changes.get("configuration"), changes.get("pod_identity")
    if identities is not None:
        identities = [{"serviceAccount": account, "roleArn": arn} for account, arn in sorted(identities.items())]
    # At creation PRESERVE does what the default does, and EKS has been known to refuse it there.
    conflicts = None if not live and wanted.resolve_conflicts == "PRESERVE" else wanted.resolve_conflicts
    return given(
        addonVersion=changes.get("version"),
        configurationValues=None if configuration is None else json.dumps(configuration, sort_keys=True),
        serviceAccountRoleArn={**live, **changes}.get("service_account_role_arn"),
        podIdentityAssociations=identities,
        resolveConflicts=conflicts,
    )
