"""The way in for all options: their secrets are marked, and then they are respelt and validated.

It also holds the argument specs that several modules share. Their documentation is in doc_fragments.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from .errors import InputError
from .limits import MOST_KUBECONFIG_BYTES, within_limits
from .secret_marks import query_of
from .secrets import disclose, remember, remember_within
from .spellings import respelt
from .text import did_you_mean
from .traits import REFUSE_BLANK, by_name, stated, suboptions, traits
from .values import Json, JsonView, as_text

# What Ansible shows in place of a no_log value.
NO_LOG = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"

NAME_OPTION: Json = {"type": "str", "required": True, "context": {"public": True}}
KUBERNETES_OPTIONS: Json = {
    "cluster_name": {"type": "str", "context": {"blank": "refused", "public": True}},
    "kubeconfig": {
        "type": "raw",
        "aliases": ["kubeconfig_path"],
        "no_log": True,
        "context": {"document": True, "most": MOST_KUBECONFIG_BYTES},
    },
    "context": {"type": "str", "aliases": ["kube_context"], **REFUSE_BLANK},
}
IGNORE_OPTION: Json = {
    "type": "list",
    "elements": "dict",
    "options": {"code": {"type": "str", "required": True}, "object": {"type": "str", **REFUSE_BLANK}},
    "context": {"short": "code", "sparse": True},
}


def mark_secrets(params: JsonView, spec: JsonView) -> None:
    """Remember the secrets among options as they were typed, so that no refusal of them can show one."""
    for _name, value, option in stated(params, spec):
        own = traits(option)
        if option.get("no_log") and own.document and isinstance(value, str):
            # Its parser marks the secrets in it, unless it is an address in place of a document.
            remember_within(value if value.startswith(("http://", "https://")) else None)
            continue
        remember_within(value)
        if option.get("no_log") and not own.document:
            remember(as_text(value))
        if own.address:
            remember(*query_of(str(value)))
        if own.public:
            disclose(value)


def valid_options(params: JsonView, spec: Json, required_by: Mapping[str, str] | None = None) -> Json:
    """Return the options checked and converted as a module would. Raise InputError for the first fault."""
    limited = within_limits(params, spec)
    mark_secrets(params, spec)
    spelt = respelt(limited, spec)
    # A misspelt option comes first, since it often explains a missing one.
    _require_known(spelt, spec)
    result = ArgumentSpecValidator(spec, required_by=required_by).validate(spelt)
    if result.error_messages:
        raise InputError(f"{result.error_messages[0].rstrip('.')}.")
    return dict(result.validated_parameters)


def validated(entries: list[Json], spec: Json, option: str, first: int = 1) -> list[Json]:
    """Check and convert each entry of a list as the module with this `spec` would. Raise InputError for all faults.

    The message numbers the entries from `first`.
    """
    checked, faults = [], []
    for number, entry in enumerate(entries, start=first):
        try:
            checked.append(valid_options(entry, spec))
        except InputError as error:
            faults.append(f"Entry {number} of {option} is not valid: {error}")
    if faults:
        raise InputError("\n".join(faults))
    return checked


def _require_known(params: JsonView, spec: JsonView, prefix: str = "") -> None:
    known = by_name(spec)
    for name, value in params.items():
        if name not in known:
            hint = did_you_mean(str(name), spec) or f" The options are {', '.join(sorted(spec))}."
            raise InputError(f"{prefix}{name} is not an option.{hint}")
        inner = known[name].get("options")
        for entry in (value if isinstance(value, list) else [value]) if inner else ():
            if isinstance(entry, Mapping):
                _require_known(entry, inner, f"{prefix}{name}.")


def without_no_log(value: Any, spec: JsonView) -> Any:
    """Return validated options with a placeholder for each that is never logged, or may be one misspelt."""
    if isinstance(value, list):
        return [without_no_log(entry, spec) for entry in value]
    if not spec or not isinstance(value, Mapping):
        return value
    known = by_name(spec)
    return {
        name: NO_LOG
        if item and (option.get("no_log") or name not in known)
        else without_no_log(item, suboptions(option))
        for name, item in value.items()
        for option in [known.get(name, {})]
    }
