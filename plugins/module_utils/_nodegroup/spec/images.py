"""Instance types, AMI types and versions. AMI types are read by their parts, so that a new one just works. Pure."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..._aws.instance_types import InstanceType
from ..._core.values import text

CUSTOM = "CUSTOM"
# With CUSTOM, the families of images. Each is the first word of its AMI types.
AL2023, AL2, BOTTLEROCKET, WINDOWS = "AL2023", "AL2", "BOTTLEROCKET", "WINDOWS"
USUAL_DISK_GIB = 20
DEFAULT_INSTANCE_TYPE = "t3.medium"
ARM, X86 = "arm64", "x86_64"
NVIDIA, NEURON = "NVIDIA", "NEURON"


@dataclass(frozen=True)
class Machine:
    """An instance type."""

    name: str
    architecture: str
    # NVIDIA, NEURON or ''.
    accelerator: str = ""
    # Both are 0 for a type that EC2 was not asked about.
    cpus: int = 0
    pod_addresses: int = 0
    # How many of its network cards take an Elastic Fabric Adapter.
    efa_cards: int = 0

    @classmethod
    def parse(cls, raw: Mapping[str, Any]) -> Machine:
        """Return the record of one item of DescribeInstanceTypes' reply."""
        name, size = raw["InstanceType"], InstanceType.parse(raw)
        makers = {gpu.get("Manufacturer") for gpu in raw.get("GpuInfo", {}).get("Gpus") or ()}
        network = raw["NetworkInfo"]
        efa_cards = network.get("EfaInfo", {}).get("MaximumEfaInterfaces", 1) if network.get("EfaSupported") else 0
        neuron = "NeuronInfo" in raw or cls.guess(name).accelerator == NEURON
        return cls(
            name,
            ARM if ARM in raw["ProcessorInfo"]["SupportedArchitectures"] else X86,
            NVIDIA if NVIDIA in makers else NEURON if neuron else "",
            size.cpus,
            size.pod_addresses,
            efa_cards,
        )

    @classmethod
    def guess(cls, name: str) -> Machine:
        """Return what the type's name suggests, without asking EC2. A 'g' after the generation means Graviton."""
        family = name.partition(".")[0]
        arm = family == "a1" or bool(re.match(r"[a-z]+\d+g|p\d+[a-z]*-gb", family))
        nvidia = bool(re.match(r"(p|g|gr)\d", family)) and family != "g4ad"
        return cls(name, ARM if arm else X86, NVIDIA if nvidia else NEURON if family.startswith(("inf", "trn")) else "")


def spell_ami_type(value: str | None) -> str | None:
    """Return the AMI type in EKS's letter case, or None if it is empty."""
    value = text(value)
    return value and value.upper().replace("X86_64", X86)


def infer_ami_type(machines: Sequence[Machine]) -> str:
    """Return the AL2023 AMI type for the architecture and accelerator of these instance types."""
    architecture = "ARM_64" if machines[0].architecture == ARM else X86
    variant = next((machine.accelerator for machine in machines if machine.accelerator), "STANDARD")
    return f"AL2023_{architecture}_{variant}"


def family_of(ami_type: str | None) -> str:
    """Return the family of an AMI type. A group that states none gets AL2023."""
    return (ami_type or AL2023).partition("_")[0]


def architecture_of(ami_type: str) -> str | None:
    """Return ARM or X86, or None if the AMI type names neither."""
    return ARM if "ARM_64" in ami_type else X86 if X86 in ami_type else None


def version_of_release(release: str | None) -> str | None:
    """The Kubernetes version in 1.34.1-20251120 or 1.34-2025.11.14. Bottlerocket's 1.50.0-8c9d2f1a has none."""
    match = re.fullmatch(r"(\d+\.\d+)(\.\d+-20\d{6}|-20\d\d\.\d\d\.\d\d)", release or "")
    return match[1] if match else None


def is_older_release(release: str, than: str) -> bool:
    """Return whether `release` is the older one, or False if the two cannot be compared.

    What follows Bottlerocket's version number is a commit, not a date.
    """

    def numbers(name: str) -> list[int]:
        dated = name if version_of_release(name) else name.partition("-")[0]
        return [int(part) for part in re.findall(r"\d+", dated)]

    return 0 < len(numbers(release)) == len(numbers(than)) and numbers(release) < numbers(than)
