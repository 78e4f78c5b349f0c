"""Checks what releases need on this machine, before anything is asked of a cluster."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from .._core.errors import InputError
from .._helm.program import find_helm
from .._helm.source import local_chart, read_set_values, read_values_files
from .._helm.spec import ReleaseSpec
from .plain_objects import plain_objects

_OF_A_CHART: list[Callable[[ReleaseSpec], object]] = [local_chart, read_values_files, read_set_values]


def check_locally(specs: Sequence[ReleaseSpec], binary_path: str | None) -> None:
    """Raise InputError with all that is missing or cannot be read: helm, a chart, a file of values, objects."""
    checks: list[Callable[[], object]] = [partial(find_helm, binary_path)]
    for spec in (each for each in specs if each.present):
        checks += (partial(read, spec) for read in ([plain_objects] if spec.objects else _OF_A_CHART))
    faults = []
    for check in checks:
        try:
            check()
        except InputError as error:
            faults.append(str(error))
    if faults:
        raise InputError("\n".join(faults))
