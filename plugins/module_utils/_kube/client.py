"""Requests to the Kubernetes API. Safe to share between threads."""

from __future__ import annotations

import copy
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlencode

from .._core.values import Json
from .._core.wait import Deadline, retry
from .._core.writes import require_cleared
from . import kinds
from .errors import KubeBusy, KubeConflict, KubeDenied, KubeError, KubeUnreachable
from .protobuf import MEDIA_TYPE, stream_messages
from .stream import BrokenList, stream_items
from .transport import Endpoint, Transport

T = TypeVar("T")

FIELD_MANAGER = "nodeready.aws"
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_ERRORS: dict[int, type[KubeError]] = {401: KubeDenied, 403: KubeDenied, 409: KubeConflict, 429: KubeBusy}
_PAGE_SIZE = 500
_LIST_RESTARTS = 3
_REQUEST_SECONDS = 15.0
# The API server gives up on a write after 34 s, however many webhooks are still thinking.
_DRY_RUN_SECONDS = 40.0
_BUSY_RETRY_SECONDS = 45.0
_RESTART_RETRY_SECONDS = 20.0
_UNREACHABLE_RETRY_SECONDS = 2.0


class KubeClient:
    """Talks to one API server until a deadline. It repeats reads through passing faults, and sends a write once."""

    def __init__(self, endpoint: Endpoint, deadline: Deadline, context_namespace: str = "") -> None:
        self.server, self.ca_pem = endpoint.server, endpoint.ca_pem or ""
        self.deadline = deadline
        # That of the kubeconfig's context, which helm uses when it is given none. No request here depends on it.
        self.context_namespace = context_namespace
        self._transport = Transport(endpoint)
        self._read_before: set[str] = set()

    def until(self, deadline: Deadline) -> KubeClient:
        """Return the same connection under another deadline."""
        other = copy.copy(self)
        other.deadline = deadline
        return other

    def get(self, path: str, query: Mapping[str, Any] | None = None, headers: dict[str, str] | None = None) -> Json:
        """Return the object at a path. The read is repeated through 429, server faults and a broken connection."""
        return self._read(path, lambda: self.request("GET", path, query=query, headers=headers))

    def _read(self, path: str, attempt: Callable[[], T]) -> T:
        def retry_seconds(error: Exception) -> float:
            # An API server that has just started refuses everybody until it has loaded its roles.
            restarting = isinstance(error, KubeDenied) and path in self._read_before
            return _RESTART_RETRY_SECONDS if restarting else _retry_seconds(error)

        document = retry(attempt, self.deadline, retry_seconds)
        self._read_before.add(path)
        return document

    def text(self, path: str, query: Mapping[str, Any], timeout: float) -> str:
        """Make one attempt to read something that is not JSON, such as a log."""
        status, chunks = self._send("GET", path, None, query, {"Accept": "*/*"}, timeout)
        data = b"".join(chunks)
        if status != 200:
            _decode(f"GET {path}", status, data)
        return data.decode(errors="replace")

    def find(self, path: str) -> Json | None:
        """Return the object at a path, or None if it does not exist."""
        try:
            return self.get(path)
        except KubeError as error:
            if error.status == 404:
                return None
            raise

    def items(
        self, path: str, parse: Callable[[Json], T], *, labels: str = "", fields: str = "", metadata_only: bool = False
    ) -> list[T]:
        """Return every object of a collection, as `parse` makes it. `labels` and `fields` are selectors.

        Each page is parsed and dropped, so only the records take up memory. If the continuation expires, the list
        starts again.
        """
        query = {"limit": _PAGE_SIZE, "labelSelector": labels, "fieldSelector": fields}
        headers = {"Accept": _METADATA_ONLY} if metadata_only else None
        found: list[T] = []
        token, restarts = "", 0
        while True:
            try:
                page = self._page(path, {**query, "continue": token}, headers)
            except KubeError as error:
                if error.status != 410:
                    raise
                if restarts == _LIST_RESTARTS:
                    # pylint: disable-next=bad-exception-cause
                    raise KubeBusy(f"GET {path}", error.status, error.detail) from error
                found, token, restarts = [], "", restarts + 1
                continue
            found += map(parse, page["items"] or ())
            token = page.get("metadata", {}).get("continue")
            if not token:
                return found

    def cached_items(self, path: str, parse: Callable[[Json], T], *, fields: str = "") -> list[T]:
        """Return the same as `items` from the API server's own cache, which may lag by a moment.

        Use it for a filter over all pods: a paged list makes the server read and decode every one of them from etcd.
        """

        def attempt() -> list[T]:
            status, chunks = self._send(
                "GET", path, None, {"resourceVersion": "0", "fieldSelector": fields}, None, None
            )
            if status != 200:
                _decode(f"GET {path}", status, b"".join(chunks))
            try:
                return [parse(item) for item in stream_items(chunks)]
            except BrokenList as error:
                raise KubeBusy(f"GET {path}", status, "The reply was not a whole list") from error

        return self._read(path, attempt)

    def cached_fields(
        self, path: str, read_fields: Callable[[bytes], Json], parse: Callable[[Json], T], *, fields: str = ""
    ) -> list[T]:
        """Return the same as `cached_items`, faster, if `parse` needs only what `read_fields` takes from protobuf."""
        query = {"resourceVersion": "0", "fieldSelector": fields}
        with suppress(BrokenList, KubeUnreachable):
            status, chunks = self._send("GET", path, None, query, {"Accept": MEDIA_TYPE}, None)
            if status == 200:
                return [parse(read_fields(each)) for each in stream_messages(chunks)]
        # Refusals and faults are dealt with in JSON, which is also all that some proxies speak.
        return self.cached_items(path, parse, fields=fields)

    def _page(self, path: str, query: Mapping[str, Any], headers: dict[str, str] | None) -> Json:
        def attempt() -> Json:
            page = self.request("GET", path, query=query, headers=headers)
            if "items" not in page:  # Taking it for an empty list would report the nodes as gone.
                raise KubeBusy(f"GET {path}", 200, "The reply was not a list")
            return page

        return self._read(path, attempt)

    def dry_run(
        self, method: str, path: str, body: Json | list[Json], headers: dict[str, str] | None = None, **query: str
    ) -> Json:
        """Put a write through admission without storing it, and return the object as admission left it."""

        def attempt() -> Json:
            return self.request(
                method, path, body, query={**query, "dryRun": "All"}, headers=headers, timeout=_DRY_RUN_SECONDS
            )

        # A failing webhook answers 500. That is the probe's result, not a fault to wait out.
        return retry(attempt, self.deadline, lambda error: _retry_seconds(error) if _is_throttling(error) else 0.0)

    def patch(self, path: str, patch: Json | list[Json]) -> Json:
        """Send a list as a JSON patch, or a mapping as a merge patch, and return the changed object."""
        kind = "json-patch" if isinstance(patch, list) else "merge-patch"
        headers = {"Content-Type": f"application/{kind}+json"}
        return self.request("PATCH", path, patch, query={"fieldManager": FIELD_MANAGER}, headers=headers)

    def request(
        self,
        method: str,
        path: str,
        body: Json | list[Json] | None = None,
        *,
        query: Mapping[str, Any] | None = None,
        headers: dict[str, str] | None = None,
        timeout: float | None = None,
    ) -> Json:
        """Make one attempt and return the reply. Raise KubeError for a refusal, or KubeUnreachable for no reply."""
        status, chunks = self._send(method, path, body, query, headers, timeout)
        return _decode(f"{method} {path}", status, b"".join(chunks))

    def _send(
        self,
        method: str,
        path: str,
        body: Json | list[Json] | None,
        query: Mapping[str, Any] | None,
        headers: dict[str, str] | None,
        timeout: float | None,
    ) -> tuple[int, Iterator[bytes]]:
        self.deadline.interrupts.check()
        resource = kinds.resource_of(path)
        creates = method == "POST" and "/" not in resource
        if method != "GET" and not creates and not (query or {}).get("dryRun"):
            require_cleared(f"{method} {resource}")
        encoded = urlencode({name: value for name, value in (query or {}).items() if value})
        return self._transport.send(
            method,
            f"{path}?{encoded}" if encoded else path,
            {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": FIELD_MANAGER}
            | (headers or {}),
            # An apply is read as YAML, which has no surrogate pairs.
            None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace"),
            timeout or self.deadline.request_timeout(_REQUEST_SECONDS),
        )


def _decode(request: str, status: int, data: bytes) -> Json:
    """Return the reply's object. Raise the error for a bad status, or KubeBusy if a good one came with no object."""
    try:
        document = json.loads(data)
    except ValueError:
        document = None
    if 200 <= status < 300:
        if isinstance(document, dict) and document:
            return document
        raise KubeBusy(request, status, "The reply was empty or not JSON")
    if not isinstance(document, dict):
        document = {"message": data[:300].decode(errors="replace")}
    kind = KubeBusy if status >= 500 else _ERRORS.get(status, KubeError)
    raise kind(request, status, document.get("message") or "no reason was given", document.get("details"))


def _is_throttling(error: Exception) -> bool:
    return isinstance(error, KubeError) and error.status == 429


def _retry_seconds(error: Exception) -> float:
    if isinstance(error, KubeBusy):
        return _BUSY_RETRY_SECONDS
    return _UNREACHABLE_RETRY_SECONDS if isinstance(error, KubeUnreachable) else 0.0
