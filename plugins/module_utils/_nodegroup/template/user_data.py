"""Writes a template's user data from the options, and reads the options back, for each family of images. Pure."""

from __future__ import annotations

from typing import Any

from ..._core.errors import InputError
from ..._core.values import Json, JsonView
from ..spec.images import AL2, AL2023, BOTTLEROCKET, WINDOWS
from ..spec.template_options import MOST_USER_DATA_BYTES
from . import bottlerocket, mime

_FORMATS = {AL2023: mime, AL2: mime, BOTTLEROCKET: bottlerocket}


def compose_user_data(family: str, user_data: str, kubelet: Json, cluster: JsonView | None) -> str:
    """Return what instances get. With `cluster` it joins that one. Raise InputError for what the family cannot take."""
    if kubelet and family not in (AL2023, BOTTLEROCKET):
        raise InputError(f"kubelet is for AL2023 and Bottlerocket, but the image is {family}: use user_data.")
    if cluster is not None and family not in (AL2023, BOTTLEROCKET):
        raise InputError(
            f"The settings that join a cluster are written for AL2023 and Bottlerocket, not {family}. Beside image_id, "
            "set ami_type: CUSTOM and give them in user_data."
        )
    text = _FORMATS[family].compose(user_data, kubelet, cluster) if family in _FORMATS else _wrapped(family, user_data)
    if (size := len(text.encode())) > MOST_USER_DATA_BYTES:
        raise InputError(f"user_data and kubelet come to {size} bytes, but EC2 allows {MOST_USER_DATA_BYTES}.")
    return str(text)


def split_user_data(family: str, text: str) -> tuple[str, Json]:
    """Return the options `user_data` and `kubelet` of a live template. What someone else wrote is all user data."""
    try:
        options: tuple[str, Json] = _FORMATS[family].split(text) if family in _FORMATS else (text, {})
    except InputError:
        return text, {}
    return options


def user_data_meaning(family: str, user_data: str) -> Any:
    """Return a value that is equal for two texts which do the same."""
    try:
        return _FORMATS[family].meaning(user_data) if family in _FORMATS else _wrapped(family, user_data).strip()
    except InputError:
        return user_data


def includes(family: str, text: str, user_data: str, kubelet: Json) -> bool:
    """Return whether someone else's user data holds all that these options would write. Other tools add their own."""
    form = bottlerocket if family == BOTTLEROCKET else mime
    try:
        return _is_within(form.meaning(form.compose(user_data, kubelet, None)), form.meaning(text))
    except InputError:
        return not kubelet and user_data.strip() in ("", text.strip())


def _is_within(part: Any, whole: Any) -> bool:
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(_is_within(each, whole.get(name)) for name, each in part.items())
    if isinstance(part, tuple):  # A MIME part: its type, its content and its headers.
        return bool(part[0] == whole[0]) and _is_within(part[1], whole[1])
    if isinstance(part, list):
        return isinstance(whole, list) and all(any(_is_within(each, other) for other in whole) for each in part)
    return bool(part == whole or (isinstance(whole, str) and part == f"#!/bin/bash\n{whole}"))


def _wrapped(family: str, text: str) -> str:
    is_bare = family == WINDOWS and text and "<powershell>" not in text.lower()
    return f"<powershell>\n{text}</powershell>\n" if is_bare else text
