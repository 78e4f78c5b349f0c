"""The releases of AWS's node images, and SSM's public parameters for them."""

import json
import re
import time
from datetime import UTC, datetime

from ..aws.protocol import AwsError
from .versions import VERSIONS, minor

_FIRST = datetime(2026, 1, 20, tzinfo=UTC).timestamp()
_LAST_DAY = "20261231"
_VERSION = r"(?P<version>1\.\d+)"
_PARAMETERS = {
    "AL2023": rf"eks/optimized-ami/{_VERSION}/amazon-linux-2023/(x86_64|arm64)/(standard|nvidia|neuron)/"
    r"(recommended|amazon-eks-node-al2023-\2-\3-\1-v(?P<release>\d{8}))",
    "AL2": rf"eks/optimized-ami/{_VERSION}/amazon-linux-2(|-gpu|-arm64)/"
    r"(recommended|amazon-eks\2-node-\1-v(?P<release>\d{8}))",
    "BOTTLEROCKET": rf"bottlerocket/aws-k8s-{_VERSION}(-nvidia)?(-fips)?/(x86_64|arm64)/"
    r"(latest|(?P<release>\d+\.\d+\.\d+-[0-9a-f]{8}))/image_version",
    "WINDOWS": rf"ami-windows-latest/Windows_Server-20(19|22|25)-English-(Core|Full)-EKS_Optimized-{_VERSION}",
}


class Images:
    def __init__(self):
        self._published = []
        # The public parameters of other makers, by name.
        self.others = {}

    def publish(self, day):
        self._published.append((day or time.strftime("%Y%m%d"), time.time()))

    def latest(self, version, ami_type):
        day = self._published[-1][0] if self._published else "20260120"
        if ami_type.startswith("BOTTLEROCKET"):
            return f"1.{52 + len(self._published)}.0-b7ac6e1a"
        if ami_type.startswith("WINDOWS"):
            return f"{version}-{day[:4]}.{day[4:6]}.{day[6:]}"
        return f"{version}.{2 + len(self._published)}-{day}"

    def parameter(self, call):
        name = call.params.get("Name", "")
        if name in self.others:
            return {"Parameter": {"Name": name, "Type": "String", "Value": self.others[name]}}
        for family, pattern in _PARAMETERS.items():
            found = re.fullmatch(f"/aws/service/{pattern}", name)
            is_offered = found and found["version"] in VERSIONS and (family != "AL2" or minor(found["version"]) < 33)
            if call.operation == "GetParameter" and is_offered and (value := self._value(family, found.groupdict())):
                is_newest = self._published and self.latest(found["version"], family) in value
                written = self._published[-1][1] if is_newest else _FIRST
                return {"Parameter": {"Name": name, "Type": "String", "Value": value, "LastModifiedDate": written}}
        raise AwsError("ParameterNotFound", f"Parameter {name} not found.")

    def _value(self, family, parts):
        """There is no list of past releases, so any that could have been is taken to exist."""
        latest, asked = self.latest(parts["version"], family), parts.get("release")
        if family == "BOTTLEROCKET":
            return latest if not asked else asked if asked == latest or minor(asked) < minor(latest) else None
        if not asked or latest.endswith(asked):
            return json.dumps({"schema_version": "2", "release_version": latest})
        return json.dumps({"schema_version": "2"}) if asked <= max(_LAST_DAY, latest[-8:]) else None
