"""What a task asks of a service account's identity, checked and in one spelling. Pure."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .._core.errors import InputError
from .._core.tags import parse_tags, string_map
from .._core.text import join_names
from .._core.traits import REFUSE_BLANK
from .._core.values import Json, JsonView, role_arn, text, text_set
from .._iam.controllers.catalog import CONTROLLERS
from .._iam.documents import parse_policy
from .._iam.spec import KARPENTER, parse_presets

POD_IDENTITY, IRSA = "pod_identity", "irsa"
ROLE_ANNOTATION = "eks.amazonaws.com/role-arn"

IDENTITY_OPTIONS: dict[str, Any] = {
    "namespace": {"type": "str", **REFUSE_BLANK},
    "service_account": {"type": "str", **REFUSE_BLANK},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "method": {"type": "str", "choices": [POD_IDENTITY, IRSA], "default": POD_IDENTITY},
    "preset": {"type": "list", "elements": "str", "aliases": ["presets"], **REFUSE_BLANK},
    "policies": {"type": "list", "elements": "str", **REFUSE_BLANK},
    "inline_policy": {"type": "raw", "context": {"blank": "refused", "document": True}},
    "role_arn": {"type": "str", **REFUSE_BLANK},
    "role_name": {"type": "str", **REFUSE_BLANK},
    "path": {"type": "str"},
    "permissions_boundary": {"type": "str"},
    "tags": {"type": "dict", "aliases": ["resource_tags"]},
    "target_role_arn": {"type": "str", **REFUSE_BLANK},
    "disable_session_tags": {"type": "bool", "default": False},
    "create_service_account": {"type": "bool"},
    "service_account_labels": {"type": "dict"},
    "service_account_annotations": {"type": "dict"},
    "helm_release": {"type": "str"},
    "node_policies": {"type": "list", "elements": "str"},
    "node_subnets": {"type": "list", "elements": "str", **REFUSE_BLANK},
    "node_cni_policy": {"type": "bool", "default": True},
}
# Of an option that lists identities.
IDENTITIES_TRAITS: Json = {"options": IDENTITY_OPTIONS, "short": "preset", "most": 1000}

_LONGEST_SUBJECT = 256
_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(\.{_LABEL})*"
_WORD = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"


@dataclass(frozen=True)
class IdentitySpec:
    """Holds the options of eks_pod_identity."""

    namespace: str
    service_account: str
    present: bool = True
    method: str = POD_IDENTITY
    presets: tuple[str, ...] = ()
    policies: tuple[str, ...] = ()
    inline_policy: tuple[Json, ...] = ()
    role_arn: str | None = None
    role_name: str | None = None
    path: str | None = None
    boundary: str | None = None
    tags: dict[str, str] = field(default_factory=dict)
    target_role_arn: str | None = None
    disable_session_tags: bool = False
    create_service_account: bool = False
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    helm_release: str | None = None
    node_policies: tuple[str, ...] = ()
    node_subnets: tuple[str, ...] = ()
    node_cni_policy: bool = True

    @property
    def subject(self) -> str:
        """NAMESPACE/SERVICE_ACCOUNT, which identifies it in a cluster."""
        return f"{self.namespace}/{self.service_account}"

    @property
    def is_irsa(self) -> bool:
        """Whether it is wanted present, and needs the cluster's OIDC provider."""
        return self.present and self.method == IRSA

    @property
    def is_karpenter(self) -> bool:
        """Whether it is wanted present, with Karpenter's node role and queue."""
        return self.present and KARPENTER in self.presets


def parse_identities(entries: Iterable[JsonView], defaults: JsonView | None = None) -> list[IdentitySpec]:
    """Parse a list, and raise InputError with the faults of all its entries.

    `defaults` may hold `tags`, `path` and `permissions_boundary` for every entry.
    """
    wanted, faults = [], []
    for number, entry in enumerate(entries, start=1):
        try:
            wanted.append(parse_identity(entry, defaults))
        except InputError as error:
            faults.append(f"Pod identity {number} is not valid: {error}")
    subjects = Counter(each.subject for each in wanted)
    faults += [f"The service account {name} is listed more than once." for name, n in subjects.items() if n > 1]
    names = Counter(each.role_name.lower() for each in wanted if each.role_name and each.present)
    faults += [
        f"The role_name {name} is given more than once, but each service account gets a role of its own."
        for name, count in names.items()
        if count > 1
    ]
    if len(karpenters := [each.subject for each in wanted if each.is_karpenter]) > 1:
        faults.append(f"A cluster has one Karpenter, but {join_names(karpenters)} have its preset.")
    if faults:
        raise InputError("\n".join(faults))
    return wanted


def parse_identity(params: JsonView, defaults: JsonView | None = None) -> IdentitySpec:
    """Return one identity's options, as IDENTITY_OPTIONS has validated them. Raise InputError for what cannot be."""
    presets, method = parse_presets(params.get("preset"), "preset"), params.get("method") or POD_IDENTITY
    namespace, account = _names(params, presets)
    create = params.get("create_service_account")
    create = method == IRSA if create is None else bool(create)
    name = text(params.get("role_name"))
    if params.get("state") == "absent":
        # A removal sends no rights and no tags, so it is not stopped by them.
        return IdentitySpec(namespace, account, False, method, presets, role_name=name, create_service_account=create)
    given_role, shared = role_arn(params.get("role_arn"), "role_arn"), defaults or {}
    for_role = {} if given_role else shared
    wanted = IdentitySpec(
        namespace,
        account,
        method=method,
        presets=presets,
        policies=tuple(text_set(params.get("policies")) or ()),
        inline_policy=parse_policy(params.get("inline_policy"), "inline_policy"),
        role_arn=given_role,
        role_name=name,
        path=text(params.get("path")) or text(for_role.get("path")),
        boundary=text(params.get("permissions_boundary")) or text(for_role.get("permissions_boundary")),
        tags=parse_tags({**(shared.get("tags") or {}), **(params.get("tags") or {})}, "tags") or {},
        target_role_arn=role_arn(params.get("target_role_arn"), "target_role_arn"),
        disable_session_tags=bool(params.get("disable_session_tags")),
        create_service_account=create,
        labels=string_map(params.get("service_account_labels"), "service_account_labels") or {},
        annotations=string_map(params.get("service_account_annotations"), "service_account_annotations") or {},
        helm_release=text(params.get("helm_release")),
        node_policies=tuple(text_set(params.get("node_policies")) or ()),
        node_subnets=tuple(text_set(params.get("node_subnets")) or ()),
        node_cni_policy=params.get("node_cni_policy") is not False,
    )
    if faults := [*_contradictions(wanted), *_metadata_faults(wanted)]:
        raise InputError(" ".join(faults))
    return wanted


def _names(params: JsonView, presets: tuple[str, ...]) -> tuple[str, str]:
    """Return the namespace and the service account. A single preset supplies those that are left out."""
    usual = CONTROLLERS[presets[0]] if len(presets) == 1 else None
    namespace = text(params.get("namespace")) or (usual.namespace if usual else "")
    account = text(params.get("service_account")) or (usual.service_account if usual else "")
    if not namespace or not account:
        raise InputError("Give namespace and service_account. Only a single preset for a controller implies them.")
    if len(namespace) > 63 or not re.fullmatch(_LABEL, namespace):
        raise InputError(f"{namespace!r} is not a namespace: use up to 63 lower-case letters, digits and hyphens.")
    if len(f"{namespace}/{account}") > _LONGEST_SUBJECT:
        raise InputError(f"NAMESPACE/SERVICE_ACCOUNT is stored in a tag, so it may have {_LONGEST_SUBJECT} characters.")
    if not re.fullmatch(_SUBDOMAIN, account):
        raise InputError(f"{account!r} is not a service account's name: use lower-case letters, digits, - and . signs.")
    return namespace, account


def _contradictions(wanted: IdentitySpec) -> Iterator[str]:
    rights = _set(preset=wanted.presets, policies=wanted.policies, inline_policy=wanted.inline_policy)
    of_role = [*rights, *_set(role_name=wanted.role_name, path=wanted.path, permissions_boundary=wanted.boundary)]
    if wanted.role_arn and of_role:
        yield f"A role_arn is used as it is and never changed, so it does not go with {join_names(of_role, 6)}."
    if not (rights or wanted.role_arn or wanted.target_role_arn):
        yield f"{wanted.subject} would get no rights: give preset, policies, inline_policy or role_arn."
    of_pods = _set(target_role_arn=wanted.target_role_arn, disable_session_tags=wanted.disable_session_tags)
    if wanted.is_irsa and of_pods:
        yield f"Only method: pod_identity has {join_names(of_pods)}."
    of_account = _set(
        service_account_labels=wanted.labels,
        service_account_annotations=wanted.annotations,
        helm_release=wanted.helm_release,
    )
    if of_account and not wanted.create_service_account:
        yield f"Set create_service_account: true for {join_names(of_account)} to take effect."
    for option in () if wanted.is_karpenter else ("node_policies", "node_subnets"):
        if getattr(wanted, option):
            yield f"{option} goes with preset: karpenter."


def _metadata_faults(wanted: IdentitySpec) -> Iterator[str]:
    for key in (*wanted.labels, *wanted.annotations):
        if len(key) > 317 or not re.fullmatch(rf"({_SUBDOMAIN}/)?{_WORD}", key, re.ASCII):
            yield f"Kubernetes does not take {key[:80]!r} as the key of a label or annotation."
    for key, value in wanted.labels.items():
        if value and not re.fullmatch(_WORD, value, re.ASCII):
            yield f"The label {key} needs a value of up to 63 letters, digits and -_. signs."
    if ROLE_ANNOTATION in wanted.annotations:
        yield f"Give the role as role_arn with method: irsa, not as the annotation {ROLE_ANNOTATION}."
    if wanted.helm_release and (len(wanted.helm_release) > 53 or not re.fullmatch(_SUBDOMAIN, wanted.helm_release)):
        yield f"{wanted.helm_release!r} is not the name of a helm release."


def _set(**options: object) -> list[str]:
    return [name for name, value in options.items() if value]
