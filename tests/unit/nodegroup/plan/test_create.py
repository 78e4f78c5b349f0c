import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.plan.create import creation, launched_types
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.spec.images import Machine

from ..builders import ROLE, group_spec, template, validated

BY_NAME = {"name": "nodes", "version": "$Latest"}


def request(read_template=None, usual_sizes=None, **options):
    group = group_spec(node_role=ROLE, subnets=["subnet-a"], **options)
    types = launched_types(group.instance_types, read_template, bool(group.template))
    return validated(creation(group, read_template, [Machine.guess(name) for name in types], usual_sizes))


def test_the_least_that_a_task_can_say():
    assert request() == {
        "nodeRole": ROLE,
        "subnets": ["subnet-a"],
        "amiType": "AL2023_x86_64_STANDARD",
        "scalingConfig": {"minSize": 1, "maxSize": 2, "desiredSize": 1},
    }


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ({"initial_size": 5}, (1, 5, 5)),
        ({"desired_size": 0}, (0, 0, 2)),
        ({"min_size": 3}, (3, 3, 3)),
        ({"min_size": 0, "max_size": 9}, (0, 1, 9)),
        ({"max_size": 1}, (1, 1, 1)),
        ({"min_size": 4, "max_size": 6, "initial_size": 2}, (4, 4, 6)),
    ],
)
def test_omitted_sizes_fit_around_the_stated_ones(sizes, expected):
    sent = request(scaling_config=sizes)["scalingConfig"]
    assert (sent["minSize"], sent["desiredSize"], sent["maxSize"]) == expected


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ({}, (6, 12, 20)),
        ({"max_size": 5}, (5, 5, 5)),
        ({"initial_size": 2}, (2, 2, 20)),
        ({"min_size": 30}, (30, 30, 30)),
    ],
)
def test_a_successor_has_its_predecessors_sizes_as_far_as_its_own_allow(sizes, expected):
    sent = request(usual_sizes={"minSize": 6, "desiredSize": 12, "maxSize": 20}, scaling_config=sizes)["scalingConfig"]
    assert (sent["minSize"], sent["desiredSize"], sent["maxSize"]) == expected


@pytest.mark.parametrize(
    ("instance_type", "ami_type"),
    [
        ("t4g.small", "AL2023_ARM_64_STANDARD"),
        ("a1.large", "AL2023_ARM_64_STANDARD"),
        ("im4gn.large", "AL2023_ARM_64_STANDARD"),
        ("m7i-flex.large", "AL2023_x86_64_STANDARD"),
        ("g5.xlarge", "AL2023_x86_64_NVIDIA"),
        ("g5g.xlarge", "AL2023_ARM_64_NVIDIA"),
        ("g4ad.xlarge", "AL2023_x86_64_STANDARD"),
        ("inf2.xlarge", "AL2023_x86_64_NEURON"),
    ],
)
def test_the_image_follows_the_instance_type(instance_type, ami_type):
    assert request(instance_types=[instance_type])["amiType"] == ami_type
    assert request(template(InstanceType=instance_type), launch_template=BY_NAME)["amiType"] == ami_type


def test_an_ami_type_newer_than_this_code_is_passed_on():
    assert request(ami_type="AL2027_RISCV_STANDARD")["amiType"] == "AL2027_RISCV_STANDARD"


def test_a_template_is_sent_by_one_identifier_with_its_resolved_version():
    assert request(template("7"), launch_template=BY_NAME)["launchTemplate"] == {"name": "nodes", "version": "7"}
    both = {**BY_NAME, "id": "lt-1"}
    assert request(template("7"), launch_template=both)["launchTemplate"] == {"id": "lt-1", "version": "7"}


@pytest.mark.parametrize("read_template", [template(ImageId="ami-1"), None], ids=["custom image", "unreadable"])
@pytest.mark.parametrize("ami_type", [None, "CUSTOM"])
def test_no_ami_type_is_sent_beside_what_may_be_a_custom_image(read_template, ami_type):
    assert "amiType" not in request(read_template, launch_template=BY_NAME, ami_type=ami_type)


@pytest.mark.parametrize(
    "options", [{"version": "1.34"}, {"release_version": "1.50.0-8c9d2f1a"}, {"ami_type": "BOTTLEROCKET_x86_64"}]
)
def test_a_custom_image_excludes_eks_images(options):
    with pytest.raises(InputError, match=f"{next(iter(options))} must be left out"):
        request(template(ImageId="ami-1"), launch_template=BY_NAME, **options)


def test_custom_needs_an_image():
    with pytest.raises(InputError, match="needs a launch_template that names an image"):
        request(template(), launch_template=BY_NAME, ami_type="CUSTOM")
