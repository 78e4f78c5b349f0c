"""The variables that say where the role and the doctor's playbook work, as the options of their tasks. Pure."""

from __future__ import annotations

from .._core.errors import InputError
from .._core.traits import canonical
from .._core.values import Json, JsonView, given
from .options import AWS_OPTIONS

TARGET_OPTIONS = ("region", "profile", "account")
KEY_OPTIONS = ("access_key", "secret_key", "session_token")


def with_target(arguments: JsonView, target: JsonView) -> Json:
    """Return a task's arguments with the region, profile and account of the variables in `target`.

    Raise InputError for a blank, or where `module_defaults` says otherwise. As in the AWS CLI, a profile that is named
    goes before keys that are only in the environment.
    """
    merged = given(**canonical(arguments, AWS_OPTIONS))
    for option in (each for each in TARGET_OPTIONS if target.get(each) is not None):
        if not (value := str(target[option]).strip()):
            raise InputError(f"eks_{option} is blank. Give it a value, or leave it undefined if that is what you mean.")
        if (other := str(merged.get(option, "")).strip()) not in ("", value):
            raise InputError(f"eks_{option} is {value}, but module_defaults sets the {option} {other}: keep one.")
        merged[option] = value
    if target.get("profile") is None:
        return merged
    if any(merged.get(each) for each in KEY_OPTIONS):
        raise InputError(f"eks_profile is {merged['profile']}, but module_defaults sets AWS keys: keep one.")
    return merged | dict.fromkeys(KEY_OPTIONS, "")
