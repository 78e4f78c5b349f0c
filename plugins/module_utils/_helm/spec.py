"""What a task asks of a release, checked and in one spelling. Pure."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Any

from .._core.errors import InputError
from .._core.limits import MOST_MANIFEST_BYTES, MOST_VALUES_BYTES
from .._core.options import IGNORE_OPTION, NAME_OPTION
from .._core.text import join_names
from .._core.traits import REFUSE_BLANK
from .._core.values import Json, JsonView, as_text, text, within
from .set_values import Assignment, parse_set_values
from .values import parse_values

NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
RELEASE_NAME = re.compile(r"[a-z0-9]([-.a-z0-9]{0,51}[a-z0-9])?")
_OFF: Json = {"type": "bool", "default": False}
_ON: Json = {"type": "bool", "default": True}


def _document(most: int) -> Json:
    return {"type": "raw", "no_log": True, "context": {"blank": "refused", "document": True, "most": most}}


# Those that mean nothing for plain objects.
CHART_OPTIONS: dict[str, Any] = {
    "chart_ref": {"type": "str", "context": {"address": True}},
    "chart_version": {"type": "raw", **REFUSE_BLANK},
    "chart_repo_url": {"type": "str", "context": {"address": True}},
    "values": {**_document(MOST_VALUES_BYTES), "aliases": ["release_values"]},
    "base_values": _document(MOST_VALUES_BYTES),
    "values_files": {"type": "list", "elements": "str", "context": {"blank": "refused", "words": ""}},
    "set_values": _document(MOST_VALUES_BYTES),
    "reset_values": {"type": "bool", **REFUSE_BLANK},
    "reuse_values": _OFF,
    "reset_then_reuse_values": _OFF,
    "update_repo_cache": _OFF,
    "dependency_update": {**_OFF, "aliases": ["dep_up"]},
    "insecure_skip_tls_verify": {**_OFF, "aliases": ["skip_tls_certs_check"]},
    "plain_http": _OFF,
    "skip_schema_validation": _OFF,
    "post_renderer": {"type": "str", **REFUSE_BLANK},
}
RELEASE_OPTIONS: dict[str, Any] = {
    "name": {**NAME_OPTION, "aliases": ["release_name"]},
    "namespace": {**NAME_OPTION, "aliases": ["release_namespace"]},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present", "aliases": ["release_state"]},
    **CHART_OPTIONS,
    "objects": _document(MOST_MANIFEST_BYTES),
    "create_namespace": _OFF,
    "crds": {"type": "str", "choices": ["upgrade", "skip"], "default": "upgrade"},
    "skip_crds": _OFF,
    "drift": {"type": "str", "choices": ["repair", "warn"], "default": "repair"},
    "take_ownership": _OFF,
    "force_conflicts": _OFF,
    "force": _OFF,
    "server_side": {"type": "str", "choices": ["auto", "true", "false"], "default": "auto"},
    "disable_hook": _OFF,
    "history_max": {"type": "int", **REFUSE_BLANK},
    "purge": _ON,
    "replace": _OFF,
    "wait": _ON,
    "atomic": _OFF,
    "crash_limit": {"type": "int", "default": 3},
    "settle": {"type": "int", "default": 10},
    "clear_pending": _OFF,
    "check_images": _ON,
    "require_verified": _OFF,
    "ignore": IGNORE_OPTION,
}
_SWITCHES = (
    *("create_namespace", "take_ownership", "force", "atomic", "clear_pending", "check_images", "require_verified"),
    *("update_repo_cache", "dependency_update", "insecure_skip_tls_verify", "plain_http", "skip_schema_validation"),
)
_CONSTRAINT = re.compile(r"[-\w\s.,+*<>=!~^|]*")


@dataclass(frozen=True)
class ReleaseSpec:
    """Holds the options of one release. `needs` holds the `ref` of each release that goes before it."""

    name: str
    namespace: str
    present: bool = True
    chart_ref: str = ""
    chart_version: str = ""
    chart_repo_url: str = field(default="", repr=False)
    # YAML or JSON, in place of a chart.
    objects: str = field(default="", repr=False)
    create_namespace: bool = False
    values: Json = field(default_factory=dict, repr=False)
    base_values: Json = field(default_factory=dict, repr=False)
    values_files: tuple[str, ...] = ()
    set_values: tuple[Assignment, ...] = field(default=(), repr=False)
    # Whether the last revision's values lie beneath these.
    reuse_values: bool = False
    update_repo_cache: bool = False
    dependency_update: bool = False
    insecure_skip_tls_verify: bool = False
    plain_http: bool = False
    skip_schema_validation: bool = False
    post_renderer: str = ""
    skip_crds: bool = False
    repairs_drift: bool = True
    take_ownership: bool = False
    force_conflicts: bool = False
    force: bool = False
    # None keeps to the method of the last revision.
    server_side: bool | None = None
    disable_hook: bool = False
    history_max: int | None = None
    keep_history: bool = False
    wait: bool = True
    wait_timeout: int | None = None
    atomic: bool = False
    crash_limit: int = 3
    settle: int = 10
    clear_pending: bool = False
    check_images: bool = True
    require_verified: bool = False
    ignore: tuple[Json, ...] = ()
    needs: tuple[str, ...] = ()
    # The name of the list that holds it, or ''.
    listed: str = ""

    @property
    def ref(self) -> str:
        """'NAMESPACE/NAME'."""
        return f"{self.namespace}/{self.name}"


def parse_release(params: JsonView) -> ReleaseSpec:
    """Return the spec of validated options. Raise InputError, which quotes no value, for one that will not do."""
    name, namespace = params["name"].strip(), params["namespace"].strip()
    if not RELEASE_NAME.fullmatch(name):
        raise InputError(f"name {name!r} is not valid: it takes up to 53 lower-case letters, digits, '-' and '.'.")
    if not NAMESPACE.fullmatch(namespace):
        raise InputError(f"namespace {namespace!r} is not valid: it takes up to 63 lower-case letters, digits and '-'.")
    spec = ReleaseSpec(
        name,
        namespace,
        present=params["state"] == "present",
        update_repo_cache=params["update_repo_cache"],
        disable_hook=params["disable_hook"],
        keep_history=not params["purge"],
        wait=params["wait"] or params["atomic"],
        wait_timeout=within(params.get("wait_timeout"), "wait_timeout", 0),
        ignore=tuple(params["ignore"] or ()),
        needs=tuple(each.strip() for each in params.get("needs") or () if each.strip()),
    )
    if not spec.present:
        return spec
    if params["force"] and (params["force_conflicts"] or params["server_side"] == "true"):
        raise InputError(f"force replaces the objects of release {name}, so it rules out a server-side apply.")
    if params["require_verified"] and not spec.wait:
        raise InputError(f"Release {name} cannot be verified with wait: false. Leave that out, or require_verified.")
    return replace(
        _of_objects(spec, params) if params["objects"] is not None else _of_chart(spec, params),
        skip_crds=params["skip_crds"] or params["crds"] == "skip",
        repairs_drift=params["drift"] == "repair",
        # What is taken over has the fields of whoever made it.
        force_conflicts=params["force_conflicts"] or params["take_ownership"],
        server_side=False if params["force"] else {"true": True, "false": False}.get(params["server_side"]),
        history_max=within(params["history_max"], "history_max", 0),
        crash_limit=within(params["crash_limit"], "crash_limit", 1) or 1,
        settle=within(params["settle"], "settle", 0) or 0,
        **{key: params[key] for key in _SWITCHES},
    )


def _of_objects(spec: ReleaseSpec, params: JsonView) -> ReleaseSpec:
    if stated := [option for option in CHART_OPTIONS if params[option]]:
        raise InputError(f"Release {spec.name} has objects, so it takes no {join_names(stated)}: keep one.")
    return replace(spec, objects=as_text(params["objects"]))


def _of_chart(spec: ReleaseSpec, params: JsonView) -> ReleaseSpec:
    name = spec.name
    if not (chart := text(params["chart_ref"])):
        raise InputError(f"chart_ref is needed to install release {name}, or else objects.")
    if isinstance(params["chart_version"], float):
        raise InputError(f"chart_version of release {name} must be in quotes: YAML reads 1.10 as the number 1.1.")
    if not _CONSTRAINT.fullmatch(str(params["chart_version"] or "")):
        raise InputError(f"chart_version of release {name} is not a version, or a range such as ^1.2.")
    reuses = params["reuse_values"] or params["reset_then_reuse_values"]
    if reuses and params["reset_values"]:
        raise InputError(f"Release {name} is told both to reset its values and to reuse them: keep one.")
    has_values = any(params[option] for option in ("values", "values_files", "set_values"))
    return replace(
        spec,
        chart_ref=chart,
        chart_version=str(params["chart_version"] or "").strip(),
        chart_repo_url=text(params["chart_repo_url"]) or "",
        values=parse_values(params["values"], f"values of release {name}"),
        base_values=parse_values(params["base_values"], f"base_values of release {name}"),
        values_files=tuple(each.strip() for each in params["values_files"] or ()),
        set_values=parse_set_values(params["set_values"], f"set_values of release {name}"),
        # Helm's own default keeps the last values only where none are given.
        reuse_values=reuses or (params["reset_values"] is False and not has_values),
        post_renderer=text(params["post_renderer"]) or "",
    )
