"""The Kubernetes versions on offer. They are records: the control plane is whichever is installed."""

VERSIONS = ("1.31", "1.32", "1.33", "1.34", "1.35")
DEFAULT_VERSION = "1.34"
OLDEST_STANDARD = "1.33"


def minor(version):
    return int(version.split(".")[1])


def latest_release(version, ami_type):
    if ami_type.startswith("BOTTLEROCKET"):
        return "1.52.0-b7ac6e1a"
    return f"{version}-2026.01.20" if ami_type.startswith("WINDOWS") else f"{version}.2-20260120"
