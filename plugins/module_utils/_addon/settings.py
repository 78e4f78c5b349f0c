"""Settings that an install or update would lose, and settings that EKS would refuse. Pure."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .._core.findings import ERROR, PERMANENT, Finding
from .._core.text import did_you_mean, join_names
from .._core.values import Json
from .._kube.records import SYSTEM_NAMESPACE
from .dependents import editors, owner_of
from .plan import Change

CODES = {
    "addon_role_missing": """
        Error. This account has no role of the name in `service_account_role_arn` or `pod_identity`.
    """,
    "addon_role_untrusted": """
        Error. The trust policy of a role in `pod_identity` does not name `pods.eks.amazonaws.com`.
    """,
    "addon_identity_taken": """
        Error. A service account in `pod_identity` has an association that the add-on does not own. EKS takes none over.
        One that an earlier add-on of the same name left, with the same role, is made anew without this finding.
        Leave `pod_identity` out, or delete the association. This is checked for `vpc-cni` and the EBS and EFS drivers.
    """,
    "addon_setting_unknown": """
        Error. `configuration` has a key that the schema of the add-on's version forbids. Values are left to EKS to
        check.
    """,
    "addon_settings_dropped": """
        Error. The new `configuration` leaves out keys of the old one, which would go back to their defaults. State
        them, or ignore this code. `configuration: {}` resets all of them, and is not refused.
    """,
    "addon_identity_dropped": """
        Error. `pod_identity` leaves out a service account that has a role now. Its pods would be left with the node's
        role at most. `pod_identity: []` removes all of them, and is not refused.
    """,
    "addon_overwrites_edits": """
        Error. `resolve_conflicts` is `OVERWRITE`, and something other than EKS has set fields of the add-on's
        workload or ConfigMap. State those settings in `configuration`, and ignore this code. It is checked for the
        add-ons of [this table](addons.md#what-relies-on-an-add-on), apart from the FSx and S3 drivers.
    """,
}

_POD_IDENTITY_SERVICE = "pods.eks.amazonaws.com"


def dropped(addon: str, before: Json, changes: Json) -> Iterator[Finding]:
    """Find the settings and pod identities that an update leaves out, unless it states that none is to be left."""
    after = {**before, **changes}
    configuration = after.get("configuration")
    if configuration and (keys := list(_missing_keys(before.get("configuration") or {}, configuration))):
        yield Finding(
            "addon_settings_dropped",
            ERROR,
            f"Addon/{addon}",
            "configuration replaces the whole of the old one, so these would go back to their defaults: "
            f"{join_names(keys, 10)}.",
            "State them in configuration to keep them. To let them go, ignore addon_settings_dropped.",
            PERMANENT,
        )
    old = before.get("pod_identity") or {}
    accounts = old.keys() - (after.get("pod_identity") or {}).keys()
    if accounts and after.get("pod_identity") and not after.get("service_account_role_arn"):
        yield Finding(
            "addon_identity_dropped",
            ERROR,
            f"Addon/{addon}",
            f"The service account {join_names(accounts)} loses the role {join_names(old[each] for each in accounts)}. "
            "Its pods are left with the node's role at most.",
            "List it in pod_identity to keep it. To let it go, ignore addon_identity_dropped.",
            PERMANENT,
        )


def overwritten(addon: str, ref: str, metadata: Mapping[str, Any]) -> Iterator[Finding]:
    """Yield an error if something other than EKS has set the spec or data of one of the add-on's objects."""
    if others := editors(metadata):
        yield Finding(
            "addon_overwrites_edits",
            ERROR,
            ref,
            f"It has fields that {join_names(others)} set. OVERWRITE resets those that the add-on {addon} manages.",
            "On an update, resolve_conflicts: PRESERVE keeps them. Otherwise state the settings in configuration, and "
            "ignore addon_overwrites_edits.",
            PERMANENT,
        )


def unknown_settings(addon: str, version: str, configuration: Json, schema_text: str) -> Iterator[Finding]:
    """Refuse keys that the add-on's JSON schema forbids. Types and values are left to EKS."""
    try:
        schema = json.loads(schema_text)
    except ValueError:
        return
    if faults := list(_forbidden_keys(configuration, schema, schema)):
        yield Finding(
            "addon_setting_unknown",
            ERROR,
            f"Addon/{addon}",
            f"The schema of version {version} does not allow its configuration. {' '.join(faults)}",
            "Correct configuration. `aws eks describe-addon-configuration` prints the schema.",
            PERMANENT,
        )


def role_faults(arn: str, role: Json | None, *, pod_identity: bool) -> Iterator[Finding]:
    """Yield an error if the role is missing, or Pod Identity needs it and may not use it. `role` is IAM's reply."""
    ref = f"Role/{arn.rpartition('/')[2]}"
    if role is None:
        remedy = "Check service_account_role_arn and pod_identity, or make the role first."
        yield Finding("addon_role_missing", ERROR, ref, f"The IAM role {arn} does not exist.", remedy, PERMANENT)
    elif pod_identity and _POD_IDENTITY_SERVICE not in json.dumps(role.get("AssumeRolePolicyDocument")):
        yield Finding(
            "addon_role_untrusted",
            ERROR,
            ref,
            f"The trust policy of {arn} does not name {_POD_IDENTITY_SERVICE}, so Pod Identity cannot use the role.",
            "Allow sts:AssumeRole and sts:TagSession to that service. An IRSA role goes in service_account_role_arn.",
            PERMANENT,
        )


def taken_identities(change: Change, associations: Iterable[Json]) -> Iterator[Finding]:
    """Refuse a service account that has an association which the add-on does not own. EKS takes none over."""
    for each in associations:
        wanted = each["namespace"] == SYSTEM_NAMESPACE and each["serviceAccount"] in change.settings["pod_identity"]
        is_own = each["associationId"] in change.leftovers or (change.exists and owner_of(each) == change.wanted.name)
        if wanted and not is_own:
            yield Finding(
                "addon_identity_taken",
                ERROR,
                f"ServiceAccount/{SYSTEM_NAMESPACE}/{each['serviceAccount']}",
                f"It has the Pod Identity association {each['associationId']}, "
                f"which the add-on {change.wanted.name} cannot take over.",
                "Leave pod_identity out to keep that association, or delete it first.",
                PERMANENT,
            )


def _missing_keys(old: Json, new: Json, prefix: str = "") -> Iterator[str]:
    for key, value in old.items():
        kept = new.get(key, {})
        if isinstance(value, dict) and isinstance(kept, dict):
            yield from _missing_keys(value, kept, f"{prefix}{key}.")
        elif key not in new:
            yield prefix + key


def _forbidden_keys(value: object, schema: object, root: object, prefix: str = "") -> Iterator[str]:
    """Yield a sentence for each key, at any depth, that a closed schema does not list."""
    schema = _resolved(schema, root)
    if not isinstance(value, dict) or not isinstance(schema, dict):
        return
    known = schema.get("properties") or {}
    closed = schema.get("additionalProperties") is False and not schema.get("patternProperties")
    for key, member in value.items():
        if key in known:
            yield from _forbidden_keys(member, known[key], root, f"{prefix}{key}.")
        elif closed:
            yield f"There is no setting {prefix}{key}.{did_you_mean(key, known)}"


def _resolved(schema: object, root: object) -> object:
    """Follow a reference such as #/definitions/VpcCni. One that leads elsewhere gives None, which allows anything."""
    if not isinstance(schema, dict) or not isinstance(schema.get("$ref"), str):
        return schema
    document, *steps = schema["$ref"].split("/")
    target = root if document == "#" else None
    for step in steps:
        target = target.get(step) if isinstance(target, dict) else None
    return target
