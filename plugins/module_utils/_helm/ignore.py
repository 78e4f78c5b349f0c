"""Which files of a chart's folder helm leaves out, by its .helmignore. Pure."""

from __future__ import annotations

from dataclasses import dataclass
from fnmatch import fnmatchcase

_ALWAYS = "templates/.?*"


@dataclass(frozen=True)
class _Rule:
    parts: tuple[str, ...]
    # Without a slash, it is held against a file's own name, at any depth.
    anchored: bool
    folders_only: bool
    negated: bool

    @classmethod
    def parse(cls, line: str) -> _Rule:
        pattern = line.removeprefix("!").removesuffix("/")
        parts = tuple(part.replace("[^", "[!") for part in pattern.removeprefix("/").split("/"))
        return cls(parts, "/" in pattern, line.endswith("/"), line.startswith("!"))

    def ignores(self, path: list[str], *, is_folder: bool) -> bool:
        path = path if self.anchored else path[-1:]
        matches = len(path) == len(self.parts) and all(map(fnmatchcase, path, self.parts))
        # Unlike git's, a rule with ! brings nothing back: it leaves out all that it does not match.
        return (matches and (is_folder or not self.folders_only)) != self.negated


class HelmIgnore:
    """Holds the rules of one .helmignore. Those of a subchart's folder do not count."""

    def __init__(self, text: str) -> None:
        lines = (line.strip() for line in text.splitlines())
        self._rules = [_Rule.parse(line) for line in (*lines, _ALWAYS) if line and not line.startswith("#")]

    def ignores(self, path: str, *, is_folder: bool) -> bool:
        """Return whether helm leaves out the file or folder at this path, which starts at the chart's folder."""
        return any(rule.ignores(path.split("/"), is_folder=is_folder) for rule in self._rules)
