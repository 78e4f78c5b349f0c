"""What eks_addon and eks_addons do, and the prediction of it that the role's preflight uses."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial

from .._aws.lookup import find_cluster, require_cluster
from .._aws.session import Aws
from .._aws.target import connect_aws
from .._core.context import Context
from .._core.convergence import Convergence
from .._core.driver import Preflight, converge, converge_all, predict
from .._core.options import validated
from .._core.report import Ignore
from .._core.values import Json, cluster_name, kubernetes_version
from .._core.writes import Clearance, Write, judge
from .checks import AddonChecks
from .resource import Addon
from .spec import ADDON_OPTIONS, AddonSpec, parse_addon, parse_addons
from .watch import AddonWatch, ClusterView

UPDATE_ADDON = Write(
    ("eks:UpdateAddon",),
    "An add-on's version, `configuration` or identity; `resolve_conflicts: OVERWRITE`",
    "The add-on gets what is stated.",
    {
        "addon_settings_dropped": "settings that a new `configuration` leaves out",
        "addon_identity_dropped": "the role of a service account that `pod_identity` leaves out",
        "addon_overwrites_edits": "edits of its objects",
        "addon_customised": "under `eks_adopt`, the settings of a self-managed add-on",
    },
)
DELETE_ADDON = Write(
    ("eks:DeleteAddon", "eks:DeletePodIdentityAssociation"),
    "An add-on's `state: absent`, or a purge; an add-on whose install failed",
    "The add-on goes, with its own associations. One that failed keeps its Kubernetes objects, and is made anew.",
    {"addon_in_use": "what relies on it", "addon_deletes_objects": "others' objects of its definitions"},
)


def manage_addon(params: Json, context: Context) -> Json:
    """Converge the add-on that the options describe."""
    (addon,), preflight = _prepare(params, context, [parse_addon(params)])
    return converge(context, addon, preflight, wait=params["wait"])


def manage_addons(params: Json, context: Context) -> Json:
    """Check every listed add-on, then converge them side by side."""
    addons, preflight = _prepare(params, context, parse_addons(validated(params["addons"], ADDON_OPTIONS, "addons")))
    return converge_all(context, addons, preflight, "addons", wait=params["wait"])


def predict_addons(
    aws: Aws,
    cluster: Json | None,
    wanted: list[AddonSpec],
    *,
    kubernetes: str | None,
    ignore: Ignore,
    planned_roles: Collection[str],
    node_subnets: Sequence[str] | None = None,
) -> list[str]:
    """Return a line for each change that eks_addons would make, or raise with all that it would refuse.

    `kubernetes` is the version that the cluster will have, and `node_subnets` are where its nodes will be.
    """
    addons = _resources(aws, cluster, kubernetes, wanted, ignore)
    return predict(
        aws.context, addons, partial(_preflight, aws, cluster, ignore, planned_roles.__contains__, node_subnets)
    )


def _prepare(params: Json, context: Context, wanted: list[AddonSpec]) -> tuple[list[Addon], Preflight[Addon]]:
    aws, name = connect_aws(params, context), cluster_name(params["cluster_name"])
    kubernetes = kubernetes_version(params.get("cluster_version"), "cluster_version")
    needed = not context.check_mode and any(addon.present for addon in wanted)
    cluster = require_cluster(aws, name) if needed else find_cluster(aws, name)
    # In check mode, an earlier task may only have planned any role.
    preflight = partial(_preflight, aws, cluster, params["ignore"], lambda arn: context.check_mode, None)
    return _resources(aws, cluster, kubernetes, wanted, params["ignore"]), preflight


def _resources(
    aws: Aws, cluster: Json | None, kubernetes: str | None, wanted: list[AddonSpec], ignore: Ignore
) -> list[Addon]:
    name, current = (cluster["name"], cluster["version"]) if cluster else (None, None)
    upgrading = bool(kubernetes and current and kubernetes != current)
    view = ClusterView(aws, name or "")
    return [
        Addon(aws, name, kubernetes or current, addon, upgrading=upgrading, watch=AddonWatch(view, addon, ignore))
        for addon in wanted
    ]


def _preflight(
    aws: Aws,
    cluster: Json | None,
    ignore: Ignore,
    is_planned: Callable[[str], bool],
    node_subnets: Sequence[str] | None,
    planned: Sequence[Convergence[Addon]],
) -> Clearance:
    checks = AddonChecks(
        aws.context, aws, cluster, [each.resource.change(each.live) for each in planned], is_planned, node_subnets
    )
    return judge(aws.context, [UPDATE_ADDON, DELETE_ADDON], checks.needed(), ignore, "No add-on was changed.")
