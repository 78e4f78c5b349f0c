"""How old each managed group's image is, and whether AWS has a newer one."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import TypedDict

from .._aws.session import Aws
from .._core.checks import IS_OPTIONAL
from .._core.context import Context
from .._core.errors import ServiceError
from .._core.findings import PERMANENT, WARNING, Check, Finding
from .._core.parallel import parallel_map
from .._core.text import counted
from .._core.values import JsonView, timestamp
from .._health.checks.nodes import group_ref
from .._nodegroup.account import Account
from .._nodegroup.spec.images import CUSTOM, is_older_release
from .._nodegroup.spec.releases import release_date

CODES = {
    "image_outdated": """
        A warning: a group's image is more than 60 days old, and either AWS has a newer one or it is your own. See
        [Patching](../guides/patching.md).
    """,
}
# A monthly patch, missed once.
_OLD_DAYS = 60


class Image(TypedDict):
    """One group's entry in the result. What could not be read is None."""

    nodegroup: str
    release_version: str
    age_days: int | None
    latest: str | None


def check_images(context: Context, aws: Aws, groups: Mapping[str, JsonView], now: float) -> tuple[list[Image], Check]:
    """Return each group's image, and a warning for each that is due for a patch."""
    account, failures = Account(aws.optional(), context.deadline), []

    def read(name: str) -> Image:
        IS_OPTIONAL.set(True)
        group = groups[name]
        ami_type, release, latest = group["amiType"], group["releaseVersion"], None
        made: datetime | str | None = release_date(ami_type, release)
        try:
            if ami_type == CUSTOM:
                made = (account.image(release) or {}).get("CreationDate")
            else:
                newest = account.release(ami_type, group["version"])
                latest = newest.name if newest else None
                if made is None and (own := account.release(ami_type, group["version"], release)):
                    made = own.published
        except ServiceError as error:
            failures.append(str(error))
        seconds = made.timestamp() if isinstance(made, datetime) else timestamp(made)
        return Image(
            nodegroup=name,
            release_version=release,
            age_days=int(now - seconds) // 86400 if made else None,
            latest=latest,
        )

    images = parallel_map(read, sorted(name for name, group in groups.items() if group.get("releaseVersion")))
    findings = (_outdated(each, is_own=groups[each["nodegroup"]]["amiType"] == CUSTOM) for each in images)
    return images, Check("images", tuple(filter(None, findings)), min(failures, default=""))


def image_line(image: Image) -> str:
    """Return one group's image in words."""
    age = "of unknown age" if image["age_days"] is None else f"{counted(image['age_days'], 'day')} old"
    newest = ", the newest" if image["latest"] == image["release_version"] else ""
    return f"Node group {image['nodegroup']} runs {image['release_version']}, {age}{newest}."


def _outdated(image: Image, *, is_own: bool) -> Finding | None:
    has_newer = is_older_release(image["release_version"], image["latest"] or "")
    if (image["age_days"] or 0) <= _OLD_DAYS or not (has_newer or is_own):
        return None
    remedy = (
        "Build a new image, and roll the group to it."
        if is_own
        else f"Set release_version to latest, which is {image['latest']}."
    )
    message = f"Its image is {image['age_days']} days old."
    return Finding("image_outdated", WARNING, group_ref(image["nodegroup"]), message, remedy, PERMANENT)
