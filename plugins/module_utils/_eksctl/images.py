"""A managed group's image, and the user data that its commands and Bottlerocket settings become. Pure."""

from __future__ import annotations

import hashlib
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from .._core.values import Json, filled
from .._core.yaml_reader import YamlError, first_document
from .._nodegroup.spec.images import ARM, CUSTOM, NVIDIA, X86, Machine, infer_ami_type
from .fields import Section

AL2023, AL2, BOTTLEROCKET, BOTTLEROCKET_FIPS = "AmazonLinux2023", "AmazonLinux2", "Bottlerocket", "BottlerocketFips"
_FAMILIES = (AL2023, AL2, BOTTLEROCKET, BOTTLEROCKET_FIPS)
_UBUNTU = "Ubuntu"
_UBUNTUS = tuple(f"Ubuntu{pro}{year}04" for pro in ("", "Pro") for year in (20, 22, 24, 26))
_CANONICAL = "/aws/service/canonical/ubuntu"
# Older files name the way in which eksctl finds the family's own image.
_RESOLVERS = ("auto", "auto-ssm", "static")
_SCRIPT, _NODE_CONFIG = "text/x-shellscript", "application/node.eks.aws"
_EKSCTL_FILES = re.compile(r"/var/lib/cloud/scripts/eksctl|/etc/eksctl")


def read_family(group: Section) -> str | None:
    """Return the amiFamily, with one name for all of Ubuntu's, or None if it is not stated."""
    stated = (group.text("amiFamily") or "").lower()
    if stated.startswith("windows"):
        group.refuse("amiFamily", "The role does not set a cluster up for Windows. Leave this group to eksctl.")
        return None
    if not stated.startswith("ubuntu"):
        return group.choice("amiFamily", _FAMILIES)
    return _UBUNTU


def ami_type(family: str | None, instance_types: Sequence[str]) -> str | None:
    """Return the AMI type of a family for these instance types. With no family, the module chooses as eksctl does."""
    machines = [Machine.guess(name.lower()) for name in instance_types or ("",)]
    if family in (None, _UBUNTU):
        return None
    if family == AL2023:
        return infer_ami_type(machines)
    architecture = "ARM_64" if machines[0].architecture == ARM else X86
    accelerators = {machine.accelerator for machine in machines} - {""}
    if family == AL2:
        return f"AL2_{architecture}{'_GPU' if accelerators and architecture == X86 else ''}"
    variant = ("_NVIDIA" if NVIDIA in accelerators else "") + ("_FIPS" if family == BOTTLEROCKET_FIPS else "")
    return f"BOTTLEROCKET_{architecture}{variant}"


def is_bottlerocket(family: str | None) -> bool:
    """Return whether the family is one of Bottlerocket's."""
    return family in (BOTTLEROCKET, BOTTLEROCKET_FIPS)


def image_options(
    group: Section, family: str | None, instance_types: Sequence[str], cluster: str, *, ssh: bool
) -> Json:
    """Return ami_type, image_id, kubelet and user_data for a group that has no launch template of the user's."""
    image, most_pods = group.text("ami"), group.number("maxPodsPerNode")
    image, script = None if image in _RESOLVERS else image, group.script("overrideBootstrapCommand")
    if image and not image.startswith("ami-"):
        group.refuse("ami", "It must be the id of an image. For EKS's own image, take it out.")
    elif image and not group.text("amiFamily"):
        if script and not _is_node_config(script):
            family = AL2  # It was eksctl's default, and only says that a script joins the image.
        else:
            group.refuse("ami", "It needs amiFamily, which says how the image joins a cluster.")
    if family == _UBUNTU and not image:
        return {"if_new": _ubuntu(group, Machine.guess(instance_types[0].lower()), cluster, most_pods)}
    joins_by_script = bool(image) and family in (AL2, _UBUNTU)
    if joins_by_script and most_pods:
        group.refuse("maxPodsPerNode", "With this image, set it in overrideBootstrapCommand.")
    if is_bottlerocket(family):
        why = "Bottlerocket runs no scripts. Use a bootstrap container in bottlerocket.settings."
        group.unsupported(dict.fromkeys(("preBootstrapCommands", "overrideBootstrapCommand"), why))
        user_data = _bottlerocket(group.section("bottlerocket"), ssh=ssh)
    else:
        group.unsupported({"bottlerocket": "It needs amiFamily: Bottlerocket. Set that, or take it out."})
        user_data = _archive(list(_parts(group, family, joins_by_script=joins_by_script)))
    return filled(
        ami_type=CUSTOM if joins_by_script else ami_type(family, instance_types),
        image_id=image,
        kubelet=filled(maxPods=most_pods or None),
        user_data=user_data,
    )


def _ubuntu(group: Section, machine: Machine, cluster: str, most_pods: int | None) -> Json:
    """Return where Canonical names its newest image, and the user data with which that joins the cluster."""
    family = group.choice("amiFamily", _UBUNTUS) or _UBUNTUS[0]
    product, year = "eks-pro" if "Pro" in family else "eks", int(family[-4:-2])
    variant = f"{'arm64' if machine.architecture == ARM else 'amd64'}/hvm/ebs-{'gp2' if year < 24 else 'gp3'}"
    limit = ["--use-max-pods", "false", "--kubelet-extra-args", f"--max-pods={most_pods}"] if most_pods else []
    group.remarks.note(
        "A new Ubuntu group gets Canonical's newest image, and keeps it. To patch or upgrade {}, give it an ami.",
        group.text("name") or "",
    )
    join = shlex.join(["/etc/eks/bootstrap.sh", cluster, *limit])
    return {
        "image_parameter": f"{_CANONICAL}/{product}/{year}.04/{{version}}/stable/current/{variant}/ami-id",
        "user_data": _archive(list(_parts(group, _UBUNTU, joins_by_script=True, usual_join=join))),
    }


def _parts(
    group: Section, family: str | None, *, joins_by_script: bool, usual_join: str = ""
) -> Iterator[tuple[str, str]]:
    """Yield the type and text of each part. As in eksctl, each command is a script of its own."""
    scripts = [("preBootstrapCommands", each) for each in group.texts("preBootstrapCommands", literal=True)]
    name = "overrideBootstrapCommand"
    override = group.script(name) or usual_join
    if override and joins_by_script:
        scripts.append((name, override))
    elif joins_by_script:
        group.refuse(name, "It is required: nothing else joins this image to the cluster.")
    for field, script in scripts:
        if _EKSCTL_FILES.search(script):
            group.refuse(field, "It reads a file that eksctl puts on nodes. Write its values into the script.")
        yield _SCRIPT, script if script.startswith("#!") else f"#!/bin/bash\n{script}"
    if override and not joins_by_script:
        if family == AL2:
            group.refuse(name, "On AmazonLinux2 it needs ami. Use preBootstrapCommands.")
        elif family != _UBUNTU and not _is_node_config(override):
            group.refuse(name, "On AmazonLinux2023 it must be a NodeConfig. Put a script in preBootstrapCommands.")
        yield _NODE_CONFIG, override


def _is_node_config(text: str) -> bool:
    try:
        document = first_document(text)
    except YamlError:
        return False
    return isinstance(document, dict) and document.get("kind") == "NodeConfig"


def _archive(parts: list[tuple[str, str]]) -> str:
    """Return a MIME archive. Its boundary comes from its content, as a random one would roll the nodes on each run."""
    if not parts:
        return ""
    boundary = hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
    body = "".join(f"--{boundary}\nContent-Type: {kind}\n\n{text.rstrip()}\n\n" for kind, text in parts)
    return f'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="{boundary}"\n\n{body}--{boundary}--\n'


def _bottlerocket(section: Section, *, ssh: bool) -> str:
    settings, admin = section.document("settings", literal=True) or {}, section.flag("enableAdminContainer")
    containers = settings.get("host-containers") or {}
    stated = (containers.get("admin") or {}) if isinstance(containers, dict) else None
    if not isinstance(stated, dict):
        section.refuse("settings", "host-containers and its admin must be mappings.")
    elif "enabled" in stated and admin is not None:
        section.refuse("enableAdminContainer", "settings.host-containers.admin.enabled is given too. Keep one.")
    elif "enabled" not in stated and (ssh or admin is not None):
        # SSH is served by the admin container.
        settings["host-containers"] = {**containers, "admin": {**stated, "enabled": admin is not False}}
    return "\n".join(_tables(("settings",), settings))


def _tables(path: tuple[str, ...], table: Json) -> Iterator[str]:
    """Yield a mapping as TOML's tables."""
    values = {key: value for key, value in table.items() if value is not None and not isinstance(value, dict)}
    if values:
        lines = "".join(f"{_key(key)} = {_value(value)}\n" for key, value in values.items())
        yield f"[{'.'.join(map(_key, path))}]\n{lines}"
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _tables((*path, key), value)


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(_value(each) for each in value if each is not None)}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_key(key)} = {_value(each)}' for key, each in value.items() if each is not None)}}}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
