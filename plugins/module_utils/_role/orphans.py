"""What deleting a cluster would leave behind in AWS, still billed and with no controller to remove it."""

from __future__ import annotations

from collections.abc import Callable

from .._aws.session import Aws
from .._errors import NodereadyError
from .._kube.connect import connect_eks
from .._parallel import each
from .._run import Run
from .._text import some
from .plan import Json

_LOOK_SECONDS = 15.0
_NAMES_SHOWN = 10
_EBS_DRIVERS = ("ebs.csi.aws.com", "ebs.csi.eks.amazonaws.com")


def find_orphans(run: Run, aws: Aws, cluster: Json) -> dict[str, list[str]]:
    """Warns of them too. What cannot be listed is warned of as unknown, and does not stop the teardown."""

    def look(kind: tuple[str, str, Callable[[Json], str | None]]) -> list[str]:
        what, path, describe = kind
        try:
            kube = connect_eks(aws, cluster, run.deadline.within(_LOOK_SECONDS))
            return sorted(found for found in kube.items(path, describe) if found)
        except NodereadyError as error:
            unknown.setdefault(what, str(error))
            return []

    unknown: dict[str, str] = {}
    services, ingresses, volumes = each(
        look,
        [
            ("load balancers", "/api/v1/services", balanced_service),
            ("load balancers", "/apis/networking.k8s.io/v1/ingresses", balanced_ingress),
            ("volumes", "/api/v1/persistentvolumes", ebs_volume),
        ],
    )
    balancers = services + ingresses
    start = f"Deleting cluster {cluster['name']}"
    if balancers:
        run.warn(f"{start} orphans the load balancers of {some(balancers, _NAMES_SHOWN)}, which stay and are billed.")
    if volumes:
        run.warn(f"{start} orphans the EBS volumes {some(volumes, _NAMES_SHOWN)}, which stay and are billed.")
    if unknown:
        run.warn(f"{start} may orphan {some(unknown)}, which could not be listed. {next(iter(unknown.values()))}")
    return {"load_balancers": balancers, "volumes": volumes}


def balanced_service(service: Json) -> str | None:
    return f"Service {_name(service['metadata'])}" if service["spec"].get("type") == "LoadBalancer" else None


def balanced_ingress(ingress: Json) -> str | None:
    provisioned = ingress.get("status", {}).get("loadBalancer", {}).get("ingress")
    return f"Ingress {_name(ingress['metadata'])}" if provisioned else None


def ebs_volume(volume: Json) -> str | None:
    spec, csi = volume["spec"], volume["spec"].get("csi", {})
    handle = (
        csi["volumeHandle"]
        if csi.get("driver") in _EBS_DRIVERS
        else spec.get("awsElasticBlockStore", {}).get("volumeID")
    )
    claim = f" (claim {_name(spec['claimRef'])})" if spec.get("claimRef") else ""
    return f"{handle.rpartition('/')[2]}{claim}" if handle else None


def _name(reference: Json) -> str:
    return f"{reference.get('namespace')}/{reference.get('name')}"
