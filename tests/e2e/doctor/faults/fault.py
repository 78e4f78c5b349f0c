"""What a fault of the catalogue is."""

from collections.abc import Callable
from typing import NamedTuple

CATALOGUE = {}


class Root(NamedTuple):
    code: str
    object: str
    # Words that the task's message must have, and the codes that must be shown as following from the root.
    says: str = ""
    effects: tuple = ()
    # What the remedy asks to be done by hand before its command.
    by_hand: Callable = lambda: None


def fault(source=None, alone=False):
    """`source` says who else has reported it or looks for it. One that is `alone` would hide or cause others."""

    def register(stage):
        stage.source, stage.alone = source, alone
        CATALOGUE[stage.__name__.replace("_", "-")] = stage
        return stage

    return register
