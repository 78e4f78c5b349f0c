"""What a registry says of an image, and what its manifest and config hold. Pure."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto

from .._core.values import JsonView

MEDIA_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)


class NoAnswer(Exception):
    """The registry said nothing certain. The text completes a sentence, and holds no URL."""


class Verdict(Enum):
    """Tells whether a node can pull an image."""

    FOUND = auto()
    MISSING = auto()
    DENIED = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class ImageConfig:
    """Holds what an image says of how it is run."""

    # A name or a number, without the group. It is '' for root.
    user: str
    has_command: bool


@dataclass(frozen=True)
class ImageAnswer:
    """Holds a verdict, with the reason unless it is FOUND."""

    verdict: Verdict
    reason: str = ""
    # Each as 'OS/ARCHITECTURE'.
    platforms: frozenset[str] = frozenset()
    # None if it was not read.
    config: ImageConfig | None = None


def found_for(*platforms: JsonView) -> ImageAnswer:
    """Return the answer for an image with these platforms, as an index or a config states them."""
    names = {f"{each.get('os')}/{each.get('architecture')}" for each in platforms if each.get("architecture")}
    if not (names := names - {"unknown/unknown"}):  # That is an attestation.
        return ImageAnswer(Verdict.UNKNOWN, "its manifest names no platform")
    return ImageAnswer(Verdict.FOUND, platforms=frozenset(names))


def of_manifest(
    manifest: JsonView, read_manifest: Callable[[str], JsonView], read_config: Callable[[str], JsonView]
) -> ImageAnswer:
    """Return the answer for an index or a single manifest. Both readers take a digest, and raise NoAnswer."""
    if "manifests" not in manifest:
        raw = read_config(manifest["config"]["digest"])
        return replace(found_for(raw), config=_config(raw))
    answer = found_for(*(each.get("platform") or {} for each in manifest["manifests"]))
    # The platforms of one image differ in their programs, and not in their user or command.
    for each in [x for x in manifest["manifests"] if (x.get("platform") or {}).get("os") == "linux"][:1]:
        with suppress(NoAnswer):
            return replace(answer, config=_config(read_config(read_manifest(each["digest"])["config"]["digest"])))
    return answer


def _config(raw: JsonView) -> ImageConfig | None:
    if raw.get("os") != "linux" or (config := raw.get("config")) is None:
        return None
    return ImageConfig(
        (config.get("User") or "").partition(":")[0], bool(config.get("Entrypoint") or config.get("Cmd"))
    )
