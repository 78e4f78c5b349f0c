"""The Kubernetes versions on offer. They are records: the control plane is whichever is installed."""

import time
from datetime import UTC, datetime

# Each version's status, and the end of its standard support. Extended support lasts a year more.
# The statuses are those of December 2026, and do not move with the clock. Only the dates of 1.31 and 1.34 are AWS's.
SUPPORT = {
    "1.31": ("UNSUPPORTED", datetime(2025, 11, 25, tzinfo=UTC)),
    "1.32": ("EXTENDED_SUPPORT", datetime(2026, 3, 22, tzinfo=UTC)),
    "1.33": ("EXTENDED_SUPPORT", datetime(2026, 7, 28, tzinfo=UTC)),
    "1.34": ("EXTENDED_SUPPORT", datetime(2026, 12, 1, tzinfo=UTC)),
    "1.35": ("STANDARD_SUPPORT", datetime(2027, 3, 26, tzinfo=UTC)),
    "1.36": ("STANDARD_SUPPORT", datetime(2027, 8, 1, tzinfo=UTC)),
}
VERSIONS = tuple(SUPPORT)
DEFAULT_VERSION = "1.34"  # That of the installed control plane.


def minor(version):
    return int(version.split(".")[1])


def is_offered(version):
    return version in SUPPORT and SUPPORT[version][0] != "UNSUPPORTED"


def may_roll_back(cluster, version):
    """Whether the cluster was upgraded from this version in the last seven days."""
    recent = cluster.upgraded_at and time.time() + cluster.cloud.timing.clock_offset - cluster.upgraded_at < 7 * 86400
    return bool(recent) and minor(version) == minor(cluster.record["version"]) - 1
