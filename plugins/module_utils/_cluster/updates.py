"""The updates that take a cluster to the wanted settings, and the request that creates one. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from .._aws.cluster_settings import EVERYONE, cluster_settings
from .._aws.rollbacks import why_no_way_back
from .._core.errors import InputError
from .._core.option_names import typed
from .._core.steps import Effect, Step
from .._core.tags import MOST_TAGS, MapChange, count_tags, map_change
from .._core.values import Json, given, minor
from .spec import AUTHENTICATION_MODES, LOG_TYPES, ClusterSpec

_BUILT_IN_POOLS = ["general-purpose", "system"]
_SINGLE_SETTINGS = ("support_type", "zonal_shift", "control_plane_tier")
_IMMUTABLE = ("role_arn", "service_ipv4_cidr", "ip_family", "encryption_key_arn", "auto_mode_node_role_arn")


def create_request(wanted: ClusterSpec) -> Json:
    """Return the CreateCluster request. Raise InputError if options are missing or contradict each other."""
    missing = [option for option in ("role_arn", "subnets") if not getattr(wanted, option)]
    if missing:
        raise InputError(f"Cluster {wanted.name} does not exist, and creating it needs {' and '.join(missing)}.")
    defaults = cluster_settings({"kubernetesNetworkConfig": given(ipFamily=wanted.ip_family)})
    public = _chosen(wanted, defaults, "endpoint_public_access")
    # Nodes reach the API through the public endpoint unless there is a private one, so a limit would lock them out.
    limited = not public or not set(EVERYONE) <= set(_chosen(wanted, defaults, "public_access_cidrs"))
    endpoint = _endpoint(wanted, {**defaults, "endpoint_private_access": limited})
    mode = wanted.authentication_mode or "API_AND_CONFIG_MAP"
    auto = _auto_mode(wanted, {**defaults, "authentication_mode": mode})
    if wanted.auto_mode and wanted.bootstrap_self_managed_addons:
        raise InputError("Auto Mode brings its own networking and DNS: leave out bootstrap_self_managed_addons.")
    if wanted.ip_family == "ipv6" and wanted.service_ipv4_cidr:
        raise InputError(
            f"The Services of an IPv6 cluster get a range that EKS chooses: leave out {typed('service_ipv4_cidr')}."
        )
    creator_admin = wanted.creator_admin is not False
    if mode == "CONFIG_MAP" and not creator_admin:
        raise InputError(
            f"In authentication mode CONFIG_MAP only the creator can let others in: leave out "
            f"{typed('creator_admin')}, "
            "or use API_AND_CONFIG_MAP or API."
        )
    auto_request = _auto_mode_request(auto) if wanted.auto_mode else {}
    network = given(serviceIpv4Cidr=wanted.service_ipv4_cidr, ipFamily=wanted.ip_family)
    network.update(auto_request.pop("kubernetesNetworkConfig", {}))
    tags = {**(wanted.tags or {}), **wanted.initial_tags}
    _refuse_too_many(wanted, tags)
    return given(
        name=wanted.name,
        version=wanted.version or wanted.initial_version,
        roleArn=wanted.role_arn,
        resourcesVpcConfig=given(
            subnetIds=wanted.subnets, securityGroupIds=wanted.security_groups or None, **_endpoint_request(endpoint)
        ),
        accessConfig={"authenticationMode": mode, "bootstrapClusterCreatorAdminPermissions": creator_admin},
        kubernetesNetworkConfig=network or None,
        logging=_logging_request(wanted.logging) if wanted.logging else None,
        encryptionConfig=_encryption_request(wanted.encryption_key_arn) if wanted.encryption_key_arn else None,
        deletionProtection=wanted.deletion_protection or None,
        bootstrapSelfManagedAddons=False if wanted.auto_mode else wanted.bootstrap_self_managed_addons,
        tags=tags or None,
        **{
            member: value
            for option in _SINGLE_SETTINGS
            if _differs(wanted, defaults, option)
            for member, value in _single_setting(wanted, option)[1].items()
        },
        **auto_request,
    )


def plan_updates(wanted: ClusterSpec, live: Json) -> list[Step]:
    """Return the updates from `live`, as cluster_settings() gives it. Raise InputError for one that EKS lacks.

    The version goes first, as the step that AWS is likeliest to refuse. Only extended support goes before it,
    which a rollback may need.
    """
    _refuse_immutable(wanted, live)
    kinds = (_version_steps, _authentication_steps, _network_steps, _other_steps, _auto_mode_steps, _single_steps)
    steps = [step for kind in kinds for step in kind(wanted, live)]
    return sorted(steps, key=lambda step: step.after != {"support_type": "extended"})


def plan_tags(wanted: ClusterSpec, live: Json) -> MapChange:
    """Return the change of tags, which spares initial_tags. Raise InputError if there would be too many."""
    change = map_change(live["tags"], wanted.tags, purge=wanted.purge_tags)
    change = MapChange(change.put, [key for key in change.remove if key not in wanted.initial_tags])
    if change.put:
        _refuse_too_many(wanted, change.applied_to(live["tags"]))
    return change


def settings_after(live: Json, steps: Iterable[Step]) -> Json:
    """Return the settings as these steps leave them."""
    return {**live, **{option: value for step in steps for option, value in (step.after or {}).items()}}


def _refuse_too_many(wanted: ClusterSpec, tags: Iterable[str]) -> None:
    if (count := count_tags(tags)) > MOST_TAGS:
        raise InputError(f"Cluster {wanted.name} would have {count} tags in all, but AWS allows {MOST_TAGS}.")


def _chosen(wanted: ClusterSpec, live: Json, option: str) -> Any:
    value = getattr(wanted, option)
    return live[option] if value is None else value


def _differs(wanted: ClusterSpec, live: Json, option: str) -> bool:
    return bool(_chosen(wanted, live, option) != live[option])


def _config_step(wanted: ClusterSpec, doing: str, request: Json, **after: Any) -> Step:
    return Step("UpdateClusterConfig", {"name": wanted.name, **request}, (doing,), after, Effect.UPDATE)


def _refuse_immutable(wanted: ClusterSpec, live: Json) -> None:
    settable = {
        "encryption_key_arn": not live["encryption_key_arn"],
        "auto_mode_node_role_arn": not (live["auto_mode"] and live["auto_mode_node_role_arn"]),
    }
    for option in _IMMUTABLE:
        if _differs(wanted, live, option) and not settable.get(option):
            raise InputError(
                f"{option} of cluster {wanted.name} is {live[option]} and EKS cannot change it to "
                f"{getattr(wanted, option)}: keep the old value, or make a new cluster."
            )


def _version_steps(wanted: ClusterSpec, live: Json) -> Iterator[Step]:
    """Yield the upgrade or rollback, if any. Raise InputError unless it goes to a neighbouring minor version."""
    version, current = wanted.version, live["version"]
    if version is None or version == current:
        return
    following, back = f"{current.split('.')[0]}.{minor(current)[1] + 1}", minor(version) < minor(current)
    if back and (refusal := why_no_way_back(current, version, allowed=wanted.allow_rollback)):
        raise InputError(f"Cluster {wanted.name} {refusal}")
    if not back and version != following:
        raise InputError(
            f"Cluster {wanted.name} runs Kubernetes {current} and EKS upgrades one minor version at a time: "
            f"go to {following} before {version}."
        )
    request = given(name=wanted.name, version=version, force=wanted.force or None)
    lines = (f"{'rolling back' if back else 'upgrading'} from {current} to {version}",)
    yield Step("UpdateClusterVersion", request, lines, {"version": version}, Effect.UPDATE)


def _authentication_steps(wanted: ClusterSpec, live: Json) -> Iterator[Step]:
    start = AUTHENTICATION_MODES.index(live["authentication_mode"])
    end = AUTHENTICATION_MODES.index(_chosen(wanted, live, "authentication_mode"))
    if end < start:
        raise InputError(
            f"{typed('authentication_mode')} of cluster {wanted.name} is {live['authentication_mode']} and EKS cannot "
            f"move it "
            f"back to {wanted.authentication_mode}."
        )
    for mode in AUTHENTICATION_MODES[start + 1 : end + 1]:
        request = {"accessConfig": {"authenticationMode": mode}}
        yield _config_step(wanted, f"switching authentication to {mode}", request, authentication_mode=mode)


def _network_steps(wanted: ClusterSpec, live: Json) -> Iterator[Step]:
    endpoint = _endpoint(wanted, live)
    if not endpoint.items() <= live.items():
        request = {"resourcesVpcConfig": _endpoint_request(endpoint)}
        yield _config_step(wanted, "changing endpoint access", request, **endpoint)
    for option, member in (("subnets", "subnetIds"), ("security_groups", "securityGroupIds")):
        if _differs(wanted, live, option):
            ids = getattr(wanted, option)
            doing = f"changing {option.replace('_', ' ')}"
            yield _config_step(wanted, doing, {"resourcesVpcConfig": {member: ids}}, **{option: ids})


def _other_steps(wanted: ClusterSpec, live: Json) -> Iterator[Step]:
    """Yield the changes of logging, encryption and deletion protection."""
    if wanted.logging is not None and wanted.logging != live["logging"]:
        request = {"logging": _logging_request(wanted.logging)}
        yield _config_step(wanted, "changing logging", request, logging=wanted.logging)
    if wanted.encryption_key_arn and not live["encryption_key_arn"]:
        key = wanted.encryption_key_arn
        association = {"clusterName": wanted.name, "encryptionConfig": _encryption_request(key)}
        after = {"encryption_key_arn": key}
        yield Step("AssociateEncryptionConfig", association, ("encrypting secrets",), after, Effect.UPDATE)
    if _differs(wanted, live, "deletion_protection"):
        protect = wanted.deletion_protection
        doing = f"turning deletion protection {'on' if protect else 'off'}"
        yield _config_step(wanted, doing, {"deletionProtection": protect}, deletion_protection=protect)


def _single_steps(wanted: ClusterSpec, live: Json) -> Iterator[Step]:
    for option in _SINGLE_SETTINGS:
        if _differs(wanted, live, option):
            yield _config_step(wanted, *_single_setting(wanted, option), **{option: getattr(wanted, option)})


def _single_setting(wanted: ClusterSpec, option: str) -> tuple[str, Json]:
    """Return the line and the request's member for a setting that is spelt alike in a creation and an update."""
    support, shift, tier = wanted.support_type or "", wanted.zonal_shift, wanted.control_plane_tier
    settings: dict[str, tuple[str, Json]] = {
        "support_type": (f"switching to {support} support", {"upgradePolicy": {"supportType": support.upper()}}),
        "zonal_shift": (f"turning zonal shift {'on' if shift else 'off'}", {"zonalShiftConfig": {"enabled": shift}}),
        "control_plane_tier": (f"scaling the control plane to {tier}", {"controlPlaneScalingConfig": {"tier": tier}}),
    }
    return settings[option]


def _auto_mode_steps(wanted: ClusterSpec, live: Json) -> Iterator[Step]:
    auto = _auto_mode(wanted, live)
    if not auto.items() <= live.items():
        switching = auto["auto_mode"] != live["auto_mode"]
        doing = f"turning Auto Mode {'on' if auto['auto_mode'] else 'off'}" if switching else "changing node pools"
        yield _config_step(wanted, doing, _auto_mode_request(auto), **auto)


def _endpoint(wanted: ClusterSpec, live: Json) -> Json:
    options = ["endpoint_public_access", "endpoint_private_access"]
    if not any(_chosen(wanted, live, option) for option in options):
        raise InputError(
            f"Cluster {wanted.name} needs {typed('endpoint_public_access')} or {typed('endpoint_private_access')} to "
            f"be true."
        )
    if _chosen(wanted, live, "endpoint_public_access"):
        options.append("public_access_cidrs")
    return {option: _chosen(wanted, live, option) for option in options}


def _endpoint_request(endpoint: Json) -> Json:
    return given(
        endpointPublicAccess=endpoint["endpoint_public_access"],
        endpointPrivateAccess=endpoint["endpoint_private_access"],
        publicAccessCidrs=endpoint.get("public_access_cidrs"),
    )


def _auto_mode(wanted: ClusterSpec, live: Json) -> Json:
    """Return the Auto Mode settings as the task leaves them. Raise InputError if they contradict each other."""
    if not _chosen(wanted, live, "auto_mode"):
        if wanted.auto_mode is None and (wanted.auto_mode_node_pools or wanted.auto_mode_node_role_arn):
            raise InputError(
                f"{typed('auto_mode_node_pools')} and {typed('auto_mode_node_role_arn')} need {typed('auto_mode')} to "
                f"be true."
            )
        return {"auto_mode": False}
    if _chosen(wanted, live, "authentication_mode") == "CONFIG_MAP":
        raise InputError(
            f"Auto Mode needs access entries: set {typed('authentication_mode')} to API_AND_CONFIG_MAP or API."
        )
    pools = _chosen(wanted, live, "auto_mode_node_pools")
    if wanted.auto_mode_node_pools is None and not live["auto_mode"]:
        pools = _BUILT_IN_POOLS
    if not pools:
        return {"auto_mode": True, "auto_mode_node_pools": []}
    role = _chosen(wanted, live, "auto_mode_node_role_arn")
    if not role:
        raise InputError(
            f"Auto Mode's node pools need {typed('auto_mode_node_role_arn')}; for no pools, set them to []."
        )
    return {"auto_mode": True, "auto_mode_node_pools": pools, "auto_mode_node_role_arn": role}


def _auto_mode_request(auto: Json) -> Json:
    """Return the members that switch compute, storage and load balancing, which EKS wants switched together."""
    switch = {"enabled": auto["auto_mode"]}
    compute = given(nodePools=auto.get("auto_mode_node_pools"), nodeRoleArn=auto.get("auto_mode_node_role_arn"))
    return {
        "computeConfig": {**switch, **compute},
        "storageConfig": {"blockStorage": switch},
        "kubernetesNetworkConfig": {"elasticLoadBalancing": switch},
    }


def _logging_request(enabled: list[str]) -> Json:
    groups = ((enabled, True), ([name for name in LOG_TYPES if name not in enabled], False))
    return {"clusterLogging": [{"types": types, "enabled": on} for types, on in groups if types]}


def _encryption_request(key_arn: str) -> list[Json]:
    return [{"resources": ["secrets"], "provider": {"keyArn": key_arn}}]
