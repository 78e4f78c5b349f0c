"""Whether AWS has the release of its image that a group is to get."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.findings import ERROR, PERMANENT, Finding
from ..account import Account
from ..spec.images import is_older_release
from ..spec.releases import parameter_name, usual_form

CODES = {
    "release_unknown": """
        Error. AWS has published no such `release_version` for the group's AMI type and Kubernetes version, so EKS would
        refuse it. The remedy names the newest.
    """,
}


def check_release(account: Account, ami_type: str, version: str, release: str) -> Iterator[Finding]:
    """Refuse a release of another family, or one that SSM does not list."""

    def unknown(why: str, remedy: str) -> Finding:
        return Finding("release_unknown", ERROR, f"AmiRelease/{release}", why, remedy, PERMANENT)

    if example := usual_form(ami_type, release):
        yield unknown(f"The releases of {ami_type} are named like {example}.", "Use one of those, or latest.")
        return
    newest = account.release(ami_type, version)
    if newest is None or newest.name == release:
        return
    remedy = f"Use latest, which is {newest.name}, or another that it lists."
    if parameter_name(ami_type, version, release):
        found = account.release(ami_type, version, release)
        is_known, remedy = bool(found and found.name == release), f"That day's is {found.name}." if found else remedy
    else:
        is_known = not is_older_release(newest.name or "", release)
    if not is_known:
        yield unknown(f"AWS lists no such release of {ami_type} for Kubernetes {version}.", remedy)
