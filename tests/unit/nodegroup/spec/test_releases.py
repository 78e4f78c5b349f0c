import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.spec.releases import (
    parameter_name,
    parse_release,
    release_date,
)

EKS = "eks/optimized-ami/1.32"
LINUX, ROCKET = "1.32.9-20251120", "1.50.0-20250101"


@pytest.mark.parametrize(
    ("ami_type", "release", "name"),
    [
        ("AL2023_x86_64_STANDARD", None, f"{EKS}/amazon-linux-2023/x86_64/standard/recommended"),
        ("AL2023_x86_64_NEURON", None, f"{EKS}/amazon-linux-2023/x86_64/neuron/recommended"),
        (
            "AL2023_ARM_64_NVIDIA",
            LINUX,
            f"{EKS}/amazon-linux-2023/arm64/nvidia/amazon-eks-node-al2023-arm64-nvidia-1.32-v20251120",
        ),
        ("AL2_x86_64", LINUX, f"{EKS}/amazon-linux-2/amazon-eks-node-1.32-v20251120"),
        ("AL2_x86_64_GPU", LINUX, f"{EKS}/amazon-linux-2-gpu/amazon-eks-gpu-node-1.32-v20251120"),
        ("AL2_ARM_64", None, f"{EKS}/amazon-linux-2-arm64/recommended"),
        ("BOTTLEROCKET_x86_64", None, "bottlerocket/aws-k8s-1.32/x86_64/latest/image_version"),
        (
            "BOTTLEROCKET_ARM_64_NVIDIA_FIPS",
            ROCKET,
            f"bottlerocket/aws-k8s-1.32-nvidia-fips/arm64/{ROCKET}/image_version",
        ),
        ("WINDOWS_FULL_2022_x86_64", None, "ami-windows-latest/Windows_Server-2022-English-Full-EKS_Optimized-1.32"),
        ("WINDOWS_CORE_2019_x86_64", "1.32-2025.11.14", None),
        ("CUSTOM", None, None),
    ],
)
def test_the_parameter_of_an_image(ami_type, release, name):
    assert parameter_name(ami_type, "1.32", release) == (name and f"/aws/service/{name}")


@pytest.mark.parametrize("value", ["newest", "1.34", "v20251120", "1.34.1", "20251120", "ami-0123456789abcdef0"])
def test_what_no_family_names_a_release_is_refused(value):
    with pytest.raises(InputError, match="must be latest, or like"):
        parse_release(value)


@pytest.mark.parametrize(
    ("ami_type", "release", "day"),
    [
        ("AL2_x86_64", LINUX, "2025-11-20"),
        ("WINDOWS_CORE_2019_x86_64", "1.32-2025.11.14", "2025-11-14"),
        ("BOTTLEROCKET_x86_64", ROCKET, "None"),
        ("AL2_x86_64", "1.32.9-20251399", "None"),
    ],
)
def test_the_day_of_a_release(ami_type, release, day):
    assert str(release_date(ami_type, release)).startswith(day)
