"""Whether the chart's well-known controllers have AWS rights. Pure."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ..._core.findings import Check
from ..._core.report import is_accepted
from ..._health.controllers import Controller, controller_in, has_role, without_identity
from ..._kube.records import account_of
from ..chart import MALFORMED, Chart, ChartObject
from ..context import ChartContext


def controllers_of(chart: Chart) -> Iterator[tuple[ChartObject, str, Controller]]:
    """Yield each controller that the chart itself gives no rights, with the name of its service account."""
    for obj in chart.all_of("Deployment"):
        with suppress(*MALFORMED):
            pod = obj.content["spec"]["template"]
            own = chart.find("ServiceAccount", account_of(pod), obj.namespace)
            if (controller := controller_in(pod)) and not has_role(own.content if own else None):
                yield obj, account_of(pod), controller


def check_identities(context: ChartContext) -> Check | None:
    """Return the check, or None for a chart without such a controller."""
    controllers, identities, findings = list(controllers_of(context.chart)), context.identities, []
    for obj, account, controller in () if identities.unread else controllers:
        if (obj.namespace, account) not in identities.accounts:
            finding = without_identity(obj.ref, obj.namespace, account, controller)
            in_doubt = controller.crashes and not is_accepted(finding, context.options.ignore)
            findings.append(replace(finding, undecided=in_doubt))
    return Check("identities", tuple(findings), identities.unread, bears_on_install=False) if controllers else None
