"""The one parser of kubeconfigs, for the gate and for eks_kubeconfig."""

from __future__ import annotations

import json
from itertools import islice
from typing import Any

from ..._core.limits import MOST_KUBECONFIG_BYTES
from ..._core.secrets import remember_within
from ..._core.yaml_reader import NotYaml, YamlError, check_depth, documents

SECTIONS = {"clusters": "cluster", "contexts": "context", "users": "user"}


def parse_kubeconfig(content: str | bytes, *, for_rewrite: bool = False) -> dict[str, Any]:
    """Return the document, which is {} for an empty file, and mask its credentials from now on. Raise YamlError.

    client-go reads only the first document. With `for_rewrite` a second one is an error, as it would be lost.
    """
    if len(content) > MOST_KUBECONFIG_BYTES:
        raise YamlError(f"is larger than the limit of {MOST_KUBECONFIG_BYTES // 2**20} MiB")
    try:
        found = [
            document
            for _line, document in islice(
                documents(content, verbatim=for_rewrite, unique_keys=for_rewrite), 1 + for_rewrite
            )
        ]
    except NotYaml as error:
        found = [_as_json(content, error)]
    if len(found) > 1:
        raise YamlError("holds several YAML documents")
    document = found[0] if found else {}
    if not isinstance(document, dict):
        raise YamlError("is not a mapping")
    remember_within(document)
    return document


def _as_json(content: str | bytes, fault: NotYaml) -> Any:
    """Return the content as JSON, or raise `fault`. client-go reads JSON with tabs, which pure PyYAML refuses."""
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        raise fault from None
    check_depth(document, 1)
    return document
