"""Every option of an argument spec, at every depth, and how to put a value there."""

import copy
from dataclasses import dataclass

from ansible_collections.nodeready.aws.plugins.module_utils._core.traits import suboptions

OMITTED = object()


@dataclass(frozen=True)
class Place:
    """An option, with the name and spec of each that holds it."""

    path: tuple

    @property
    def name(self):
        return self.path[-1][0]

    @property
    def option(self):
        return self.path[-1][1]

    @property
    def identity(self):
        """The same for an option that several modules share."""
        return self.name, id(self.option)

    def __str__(self):
        return ".".join(name for name, option in self.path)

    def is_stated_in(self, arguments):
        for name, _option in self.path:
            arguments = _first(arguments).get(name)
            if arguments is None:
                return False
        return True

    def set(self, arguments, value, name=None):
        """A copy of the arguments with this value here, or without one. In a list, the first entry gets it."""
        holder = arguments = copy.deepcopy(arguments)
        for outer, option in self.path[:-1]:
            holder = _first(holder.setdefault(outer, _least(option)))
        old = holder.pop(self.name, "x")
        if value is not OMITTED or name:
            holder[name or self.name] = old if name else value
        return arguments


def places(spec, path=()):
    for name, option in spec.items():
        yield Place((*path, (name, option)))
        yield from places(suboptions(option), (*path, (name, option)))


def _first(value):
    return value[0] if isinstance(value, list) else value


def _least(option):
    """The smallest value that the spec takes."""
    if inner := suboptions(option):
        entry = {name: _least(each) for name, each in inner.items() if each.get("required")}
        return entry if option["type"] == "dict" else [entry]
    return option["choices"][0] if "choices" in option else "1"
