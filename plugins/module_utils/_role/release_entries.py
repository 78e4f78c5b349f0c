"""The role's list of releases, with its defaults and the values of identities. Pure."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .._core.values import Json, JsonView, laid_over
from .._helm.release_list import over_defaults
from .._helm.values import parse_values
from .._identity.spec import IdentitySpec

# What the plan finds in place of text that is made from a result of the role.
LATER = "known-later"
_ARCHIVE = re.compile(r"-v?\d.*\.tgz$|:.*")


def identity_offers(identities: Sequence[IdentitySpec], results: Sequence[JsonView]) -> list[Json]:
    """Return each identity's `helm_values`, with the release or the chart that they are for."""
    return [
        {
            "namespace": wanted.namespace,
            "release": wanted.helm_release,
            # A controller's chart and its usual release are named as its service account is.
            "name": wanted.service_account if wanted.presets else None,
            "values": result["helm_values"],
        }
        for wanted, result in zip(identities, results, strict=True)
        if wanted.present
    ]


def completed(entries: Sequence[Json], defaults: Json, offers: Sequence[JsonView] = ()) -> list[Json]:
    """Return the entries as eks_releases takes them. Raise InputError for values that cannot be read."""
    whole = [over_defaults(entry, defaults) for entry in entries]
    for entry in (each for each in whole if each.get("chart_ref")):
        name, chart = entry.get("name"), _ARCHIVE.sub("", str(entry["chart_ref"]).rstrip("/").rpartition("/")[2])
        for offer in (each for each in offers if each["namespace"] == entry.get("namespace")):
            if name == offer["release"] if offer["release"] else offer["name"] in (name, chart):
                entry["base_values"] = laid_over(offer["values"], parse_values(entry.get("base_values"), "base_values"))
    return whole


def is_known(value: object) -> bool:
    """Return whether the plan has all of an option."""
    return LATER not in str(value)


def as_far_as_known(entry: Json) -> Json:
    """Return an entry that can be checked without the options that are only known later."""
    known = {name: value for name, value in entry.items() if name in ("name", "namespace") or is_known(value)}
    if not known.keys() & {"chart_ref", "objects"} and entry.keys() - known.keys() & {"chart_ref", "objects"}:
        known["chart_ref"] = f"oci://{LATER}"
    return known
