"""Keeps the collection's compiled code between playbooks, which Ansible's own loader does not.

That spares each playbook up to a second. The files go under ANSIBLE_HOME, as the collection's folder may be read-only.
"""

from __future__ import annotations

import os
import sys
import zlib
from collections.abc import Sequence
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from importlib.util import cache_from_source
from types import CodeType

from ansible import constants

_PLUGINS = __name__.rpartition(".")[0]
_CACHED = tuple(f"{_PLUGINS}.{folder}." for folder in ("module_utils", "modules", "plugin_utils"))
_FOLDER = os.path.join(constants.config.get_config_value("ANSIBLE_HOME"), "nodeready-bytecode")


class _Loader(SourceFileLoader):
    def path_stats(self, path: str) -> dict[str, int]:
        """Tell a stale file by its checksum. Reproducible images give all versions of a file the same time."""
        source = self.get_data(path)
        return {"mtime": zlib.crc32(source), "size": len(source)}

    def get_code(self, fullname: str) -> CodeType | None:
        before, sys.pycache_prefix = sys.pycache_prefix, _FOLDER
        try:
            return super().get_code(fullname)
        except (EOFError, ValueError):  # A file of the cache is damaged.
            os.remove(cache_from_source(self.path))
            return super().get_code(fullname)
        finally:
            sys.pycache_prefix = before


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _target: object = None, /) -> ModuleSpec | None:
        return FileFinder(path[0], (_Loader, [".py"])).find_spec(name) if path and name.startswith(_CACHED) else None


sys.meta_path.insert(0, _Finder())
