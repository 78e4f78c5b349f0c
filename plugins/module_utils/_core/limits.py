"""How much a task takes, and the check that refuses more before any work is spent on it. Pure."""

from __future__ import annotations

from .errors import InputError
from .traits import by_name, traits
from .values import Json, JsonView, as_text
from .yaml_reader import YamlError, check_depth

MOST_MANIFEST_BYTES = 64 * 2**20
MOST_KUBECONFIG_BYTES = 16 * 2**20
MOST_VALUES_BYTES = 16 * 2**20


def within_limits(arguments: JsonView, spec: JsonView) -> Json:
    """Return the arguments with each document that is never logged as text. Raise InputError for one that is too much.

    Ansible's no_log would seek each value of a mapping in every value of the result, and fails on a date.
    """
    checked, known = dict(arguments), by_name(spec)
    for name, value in arguments.items():
        try:
            check_depth(value)
        except YamlError as error:
            raise InputError(f"{name} {error}.") from None
        option = known.get(name, {})
        if value is not None and option.get("no_log") and (most := traits(option).most):
            checked[name] = as_text(value)
            require_size(checked[name], name, most)
    return checked


def require_size(text: str, name: str, most: int) -> None:
    """Raise InputError if the text has more than `most` bytes."""
    if len(text) > most or (not text.isascii() and len(text.encode(errors="replace")) > most):
        raise InputError(f"{name} is larger than the limit of {most // 2**20} MiB.")
