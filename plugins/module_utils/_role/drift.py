"""What a cluster has that the role's variables do not list."""

from __future__ import annotations

from collections.abc import Callable, Collection

from .._core.errors import InputError, ServiceError
from .._core.text import join_names
from .faults import Faults

_NAMES_SHOWN = 10


class Drift:
    """Collects a line for each kind of unlisted thing that stays, for the role's summary."""

    def __init__(self, faults: Faults, *, cluster_exists: bool) -> None:
        self._lines: dict[str, str] = {}
        self._faults, self._cluster_exists = faults, cluster_exists

    @property
    def lines(self) -> list[str]:
        """The lines, by the name of their variable."""
        return [line for _kind, line in sorted(self._lines.items())]

    def note(self, kind: str, names: Collection[str]) -> None:
        """Add a line for the things of a kind that stay."""
        if names:
            self._lines[kind] = f"Not in eks_{kind}: {join_names(names, _NAMES_SHOWN)}"

    def to_purge(self, kind: str, find: Callable[[], Collection[str]], *, purge: bool) -> list[str]:
        """Return the unlisted things that `find` gives, if they are to be purged. Otherwise note that they stay."""
        try:
            names = sorted(find()) if self._cluster_exists else []
        except ServiceError as error:
            if purge:
                self._faults.add(InputError(f"eks_purge_{kind} needs the list of what exists. {error}"))
            else:
                self._lines[kind] = f"What is not in eks_{kind} was not looked for. {error}"
            return []
        self.note(kind, () if purge else names)
        return names if purge else []
