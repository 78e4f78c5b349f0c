"""The role's step for helm releases."""

from __future__ import annotations

from contextlib import suppress
from typing import ClassVar

from ..._aws.results import as_result
from ..._chart.local_inputs import check_locally
from ..._chart.observe.listed import left_the_list
from ..._core.errors import InputError, ServiceError
from ..._core.values import Json, given
from ..._helm.release_list import DEFAULTS_OPTION, RELEASES_OPTION, parse_releases, read_defaults, read_entries
from ..._helm.spec import ReleaseSpec
from ..._identity.task import predict_identities
from ..._kube.connect import connect_eks
from ..forecast import Forecast
from ..release_entries import LATER, as_far_as_known, completed, identity_offers
from ..step import CLUSTER, Call, Calls, Step
from .identities import Identities

# Stored format: the name of the role's list in the label of a revision.
_LIST_NAME = "role"


class Releases(Step):
    """Converges the listed releases. Each is judged just before helm runs, as that needs the finished cluster.

    Its task reads the variables anew, since they may use the results of the tasks before it.
    """

    tag = "eks_releases"
    variables: ClassVar[Json] = {
        "eks_releases": RELEASES_OPTION,
        "eks_release_defaults": DEFAULTS_OPTION,
        "eks_purge_releases": {"type": "bool", "default": False},
    }

    def parse(self, variables: Json) -> None:
        self._purges = variables["eks_purge_releases"]
        self._is_known = variables["eks_releases"] != LATER
        self._charts: list[str] = []
        self._releases = self.faults.attempt(lambda: self._parse(variables)) or []
        if self._releases or self._purges:
            self.faults.attempt(lambda: check_locally(self._releases, None))

    def _parse(self, variables: Json) -> list[ReleaseSpec]:
        stated = variables["eks_release_defaults"]
        defaults = read_defaults(None if stated == LATER else stated, "eks_release_defaults", as_far_as_known)
        entries = read_entries(variables["eks_releases"], "eks_releases", purges=self._purges) if self._is_known else []
        kept = (each for each in entries if each.get("state") != "absent")
        self._charts = [str(each.get(option)) for each in kept for option in ("name", "chart_ref")]
        return parse_releases(completed(list(map(as_far_as_known, entries)), defaults), "eks_releases")

    def foresee(self, forecast: Forecast) -> None:
        forecast.charts = self._charts

    def plan(self, forecast: Forecast) -> list[str]:
        self._is_needed = bool(self._releases or self._purges or not self._is_known)
        if self._is_needed and forecast.identities and forecast.identity_results is None:
            forecast.identity_results = self._identities(forecast)
        if forecast.cluster and self._is_known and not self._purges:
            self._note_unlisted(forecast)
        is_open = forecast.cluster and not forecast.changes_caller_access and not forecast.control_plane.changes_access
        self._can_look = bool(is_open) or not forecast.check_mode
        return [] if is_open else [f"converge release {each.ref}" for each in self._releases]

    def _identities(self, forecast: Forecast) -> list[Json]:
        """Without their values, an upgrade would take a controller's settings away."""
        aws, spec, expected = forecast.aws, self.spec, forecast.expected()
        found = predict_identities(
            aws, spec.name, forecast.cluster, forecast.identities, purge=False, ignore=spec.ignore, expected=expected
        )
        if found.results is None:
            raise InputError("The releases need the values of eks_pod_identities, which could not be read.")
        return found.results

    def _note_unlisted(self, forecast: Forecast) -> None:
        def find() -> list[str]:
            kube = connect_eks(forecast.aws, forecast.cluster or {}, forecast.aws.context.deadline.within(0))
            return left_the_list(kube, _LIST_NAME, {each.ref for each in self._releases})

        # The task of the releases says so if it cannot look.
        with suppress(ServiceError):
            forecast.drift.note("releases", find())

    def calls(self, forecast: Forecast) -> Calls:
        if not self._is_needed or not self._can_look:
            return {}
        results, skipped = forecast.identity_results or [], self.spec.skipped
        late = {
            "offers": identity_offers(forecast.identities, results),
            # In place of the results of the tasks that the tags leave out.
            "results": given(
                eks_cluster_result=as_result(forecast.cluster) if CLUSTER in skipped and forecast.cluster else None,
                eks_pod_identities_result={"pod_identities": results} if Identities.tag in skipped else None,
            ),
        }
        options = {"list_name": _LIST_NAME, "purge": self._purges, "after_changes": forecast.changes_the_cluster}
        return {"releases": Call({**self.spec.limits, **options, "late": late})}
