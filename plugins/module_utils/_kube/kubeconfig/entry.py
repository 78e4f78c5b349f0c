"""A kubeconfig's entry together with where it came from, and the files that it names."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from ..._core.errors import NodereadyError
from ..._core.limits import MOST_KUBECONFIG_BYTES
from ..._core.values import JsonView
from .schema import decoded


class CredentialsError(NodereadyError):
    """A kubeconfig's credentials cannot be loaded. The cause never quotes one, or what a plugin printed."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"The kubeconfig's credentials cannot be loaded: {cause}.")


@dataclass(frozen=True)
class Entry:
    """Holds a kubeconfig or one of its entries. `file` is '' for one that was given as text or as a mapping."""

    content: JsonView = field(repr=False)
    file: str = ""
    name: str = ""

    def path(self, name: str) -> str:
        """Return the absolute path for one in the entry, which starts at the file's folder."""
        return os.path.abspath(os.path.join(os.path.dirname(self.file), name))

    def data(self, key: str) -> bytes:
        """Return what KEY-data holds, or else the file that KEY names, or else nothing. Raise CredentialsError."""
        try:
            if self.content.get(f"{key}-data"):
                return decoded(self.content[f"{key}-data"])
            return read_bounded(self.path(self.content[key])) if self.content.get(key) else b""
        except PermissionError:
            raise CredentialsError(f"the file that {key} names may not be read") from None
        except (OSError, ValueError):
            if self.content.get(f"{key}-data"):
                raise CredentialsError(f"{key}-data is not base64") from None
            raise CredentialsError(f"{key} names no file (for the content itself, use {key}-data)") from None


def read_bounded(path: str | os.PathLike[str]) -> bytes:
    """Return a file's content, but no more than one byte over the limit for a kubeconfig. Raise OSError."""
    with open(path, "rb") as file:
        return file.read(MOST_KUBECONFIG_BYTES + 1)
