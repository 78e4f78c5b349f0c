"""What a task asks of an IAM role. Pure, but for asking who the caller is."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from .._aws.session import Aws
from .._core.errors import InputError
from .._core.tags import CLUSTER_TAG, PURPOSE_TAG, parse_tags
from .._core.text import did_you_mean
from .._core.values import Json, JsonView, cluster_name, given, text, text_set
from .controllers.catalog import CONTROLLERS, Scope
from .documents import parse_policy
from .presets import IDENTITY_PURPOSES, PRESETS, WORKLOAD, Preset, preset_for
from .trust import OWN_STATEMENT, Home

POLICY_ARN = r"arn:[a-z-]+:iam::(?P<account>\d{12}|aws):policy/\S+"
# Stored format: the node group or the service account that a role was made for.
SUBJECT_TAG = "nodeready.aws/for"
KARPENTER = "karpenter"

_LONGEST_NAME = 64


@dataclass(frozen=True)
class IamRoleSpec:
    """Describes the role that a cluster needs for a purpose. A bad name or boundary raises InputError."""

    home: Home
    purpose: str
    preset: Preset
    given_name: str | None = None
    path: str | None = None
    boundary: str | None = None
    extra_policies: tuple[str, ...] = ()
    tags: dict[str, str] = field(default_factory=dict)
    # The node group, or the NAMESPACE/SERVICE_ACCOUNT, whose own role it is.
    subject: str | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w+=,.@-]{1,64}", self.name, re.ASCII):
            raise InputError(f"{self.name!r} is not a role name: use up to 64 letters, digits and _+=,.@- signs.")
        if self.boundary and not re.fullmatch(POLICY_ARN, self.boundary):
            raise InputError(f"permissions_boundary is {self.boundary!r}, but it must be the ARN of a policy.")

    @property
    def name(self) -> str:
        """The given name, or else eks-CLUSTER-REGION-PURPOSE, or for a subject eks-CLUSTER-REGION-SUBJECT-DIGEST.

        IAM is global and ignores case, so the region is in the name, and a digest where it could be ambiguous.
        """
        if self.given_name:
            return self.given_name
        cluster, region = self.home.cluster, self.home.region
        start = f"eks-{cluster}"
        if self.subject:
            digest = short_digest(f"{self.home.mark}/{self.purpose}/{self.subject}")
            readable = f"{start}-{region}-{self.subject.rpartition('/')[2]}"
            return f"{readable[: _LONGEST_NAME - len(digest) - 1]}-{digest}"
        ending = f"-{region}-{self.purpose.replace('_', '-')}"
        if len(start + ending) > _LONGEST_NAME or start != start.lower():
            digest = short_digest(cluster)
            start = f"{start[: _LONGEST_NAME - len(ending) - len(digest) - 1]}-{digest}"
        return start + ending

    @property
    def is_exact(self) -> bool:
        """Whether the task states all of the role's rights, so that others are taken off it."""
        return self.purpose == WORKLOAD

    @property
    def full_path(self) -> str:
        """The IAM path, with a slash at each end."""
        return f"/{(self.path or '').strip('/')}/".replace("//", "/")

    @property
    def ownership(self) -> dict[str, str]:
        """The tags that mark the role as made by this collection, for this cluster, purpose and subject."""
        return given(**{CLUSTER_TAG: self.home.mark, PURPOSE_TAG: self.purpose, SUBJECT_TAG: self.subject})

    @property
    def description(self) -> str:
        """The role's description, by which it is found in a list."""
        return description_start(self.purpose, self.subject) + description_ending(self.home)

    @property
    def policies(self) -> list[str]:
        """The ARNs of all managed policies that it must have, sorted."""
        return self._policy_arns([*self.preset.policies, *self.extra_policies])

    @property
    def extra_policy_arns(self) -> list[str]:
        """The ARNs of the managed policies that the task adds to the preset's."""
        return self._policy_arns(list(self.extra_policies))

    def _policy_arns(self, names: list[str]) -> list[str]:
        managed = f"arn:{self.home.partition}:iam::aws:policy/"
        return sorted({name if name.startswith("arn:") else managed + name for name in names})

    @property
    def trust(self) -> Json:
        """The statement that its trust policy must have."""
        return {**({"Sid": OWN_STATEMENT} if self.is_exact else {}), **self.preset.trust.statement(self.home)}

    @property
    def arn(self) -> str:
        """The ARN that a new role will have."""
        return f"arn:{self.home.partition}:iam::{self.home.account}:role{self.full_path}{self.name}"


def description_start(purpose: str, subject: str | None) -> str:
    """Return how a role's description starts. A stored format."""
    return f"The {subject} {purpose}" if subject else f"The {purpose}"


def description_ending(home: Home) -> str:
    """Return how the description of each role of the cluster ends. A stored format."""
    return f" role of EKS cluster {home.cluster} in {home.region}"


def home_of(aws: Aws, cluster: str) -> Home:
    """Return the place of the cluster of this name, in the caller's account and region."""
    name = cluster_name(cluster)
    return Home(aws.partition, aws.region, aws.identity()["Account"], name)


def parse_role(params: JsonView, home: Home) -> IamRoleSpec:
    """Read the options of eks_iam_role."""
    purpose, nodegroup, name = params["purpose"], text(params.get("nodegroup")), text(params.get("name"))
    if nodegroup and purpose != "node":
        raise InputError(f"nodegroup goes with purpose: node, not with {purpose}.")
    if nodegroup and not re.fullmatch(r"[0-9A-Za-z][\w-]{0,62}", nodegroup, re.ASCII):
        raise InputError(f"{nodegroup!r} is not a node group's name: use up to 63 letters, digits, - and _ signs.")
    if params.get("state") == "absent":
        if purpose == WORKLOAD and not name:
            raise InputError("A workload's role is deleted by its name: give name, or use eks_pod_identity.")
        # A deletion sends no rights and no tags, so it is not stopped by them.
        return IamRoleSpec(home, purpose, Preset(PRESETS["node"].trust), name, subject=nodegroup)
    if purpose in IDENTITY_PURPOSES:
        raise InputError(f"eks_pod_identity makes the roles of purpose {purpose}. This module only deletes them.")
    preset = preset_for(
        purpose,
        home,
        auto_mode=bool(params.get("auto_mode")),
        cni_policy=params.get("cni_policy") is not False,
        ipv6=params.get("ip_family") == "ipv6",
        own_volumes_only=bool(params.get("own_volumes_only")),
    )
    presets = parse_presets(params.get("presets"), "presets")
    if presets and purpose != "node":
        raise InputError(f"presets goes with purpose: node, not with {purpose}.")
    if KARPENTER in presets:
        raise InputError("Karpenter also needs a queue and a role for its nodes: give its preset to eks_pod_identity.")
    preset = with_controllers(preset, presets, Scope(home.partition, home.region, home.account, home.cluster))
    return IamRoleSpec(
        home=home,
        purpose=purpose,
        preset=preset.with_inline(parse_policy(params.get("inline_policy"), "inline_policy")),
        given_name=name,
        path=text(params.get("path")),
        boundary=text(params.get("permissions_boundary")),
        extra_policies=tuple(text_set(params.get("extra_policies")) or ()),
        tags=parse_tags(params.get("tags"), "tags") or {},
        subject=nodegroup,
    )


def parse_presets(values: Iterable[str] | str | None, option: str) -> tuple[str, ...]:
    """Return the controllers' presets that the values name, sorted. Case, hyphens and underscores do not count."""
    known = {name.replace("_", ""): name for name in CONTROLLERS}
    found = set()
    for value in text_set([values] if isinstance(values, str) else values) or ():
        if (name := known.get(re.sub(r"[-_]", "", value.lower()))) is None:
            hint = did_you_mean(value, CONTROLLERS) or f" The presets are {', '.join(CONTROLLERS)}."
            raise InputError(f"{option} names {value!r}, which is not a preset.{hint}")
        found.add(name)
    return tuple(sorted(found))


def with_controllers(preset: Preset, names: Iterable[str], scope: Scope) -> Preset:
    """Return the preset with these controllers' rights on top, each in an inline policy of its own."""
    for name in names:
        controller = CONTROLLERS[name]
        preset = preset.with_policies(*controller.policies)
        preset = preset.with_inline(controller.statements(scope), name.replace("_", "-"))
    return preset


def short_digest(value: str) -> str:
    """Return what keeps a shortened name unique. A stored format."""
    return hashlib.sha256(value.encode()).hexdigest()[:8]
