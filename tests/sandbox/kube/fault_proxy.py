"""A TLS proxy in front of the API server that records requests and disturbs them on request."""

import contextlib
import http.client
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from ..faults import FaultList
from ..loopback import HOST, Handler, Server

_HOP_HEADERS = {"connection", "content-length", "transfer-encoding", "host", "date", "server"}
# Discovery answers 304 to a client that has cached it.
_WITHOUT_BODY = (204, 304)
_REASONS = {401: "Unauthorized", 403: "Forbidden", 410: "Expired", 429: "TooManyRequests", 503: "ServiceUnavailable"}


@dataclass
class ProxiedRequest:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes
    status: int | None = None
    response_bytes: int = 0
    time: float = field(default_factory=time.monotonic)

    @property
    def writes(self):
        return self.method != "GET" and "dryRun" not in self.query and not self.path.endswith("reviews")


class _Containing(str):
    """Equal to any path that contains it."""

    def __ne__(self, path):
        return self not in path


class _Forward(Handler):
    def serve(self, body):
        proxy, url = self.server.owner, urlsplit(self.path)
        request = ProxiedRequest(self.command, url.path, dict(parse_qsl(url.query)), dict(self.headers), body)
        proxy.requests.append(request)
        event = {"method": self.command, "path": url.path, "continued": bool(request.query.get("continue"))}
        if proxy.take("silence", **event):
            self.stay_silent()
        elif fault := proxy.take("answer", **event):
            self._refuse(request, **fault.details)
        else:
            upstream = http.client.HTTPSConnection(proxy.upstream, context=proxy.upstream_tls)
            with contextlib.closing(upstream), contextlib.suppress(http.client.HTTPException):
                self.close_connection = True  # Unless the whole reply gets through.
                self._forward(upstream, request, event)

    def _refuse(self, request, status, message):
        request.status = status
        failure = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "metadata": {}, "code": status}
        failure.update(reason=_REASONS.get(status, "InternalError"), message=message)
        self.reply(status, failure, {"Retry-After": "1"} if status == 429 else None)

    def _forward(self, upstream, request, event):
        proxy = self.server.owner
        headers = {name: value for name, value in request.headers.items() if name.lower() not in _HOP_HEADERS}
        upstream.request(self.command, self.path, request.body or None, headers)
        response = upstream.getresponse()
        request.status = response.status
        if request.writes and response.status < 400 and (fault := proxy.take("after_write", **event)):
            fault.details["hook"](request)
        if proxy.take("lose_reply", **event):
            return
        self.send_response(response.status)
        for name, value in response.getheaders():
            if name.lower() not in _HOP_HEADERS:
                self.send_header(name, value)
        if response.status in _WITHOUT_BODY:
            self.end_headers()
            self.close_connection = False
            return
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while chunk := response.read1(1 << 18):
            request.response_bytes += len(chunk)
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")
        self.close_connection = False


class FaultProxy(FaultList):
    """`path` matches as a substring, and `limit` is as for the AWS faults."""

    def __init__(self, plane):
        super().__init__()
        self.requests = []
        self.upstream, self.upstream_tls = plane.url.removeprefix("https://"), plane.kube.tls
        self._plane = plane
        self._server = Server(_Forward, self, tls=plane.authority.server_context(HOST))
        self.url = self._server.url
        self.kubeconfig = plane.write_kubeconfig(self.url, plane.kube.token)

    def close(self):
        self._server.close()

    @property
    def writes(self):
        return [request for request in self.requests if request.writes]

    def kubeconfig_for(self, user, groups=()):
        return self._plane.write_kubeconfig(self.url, self._plane.token_for(user, groups))

    def _on_request(self, kind, path, method, continued=None, **options):
        return self._add(kind, {"path": _Containing(path), "method": method, "continued": continued}, **options)

    def answer(self, status, path="", method=None, message="Injected by the sandbox.", **limit):
        return self._on_request("answer", path, method, status=status, message=message, **limit)

    def expire_continue(self, path="", calls=1, **limit):
        message = "The provided continue parameter is too old to display a consistent list result."
        return self._on_request("answer", path, "GET", True, status=410, message=message, calls=calls, **limit)

    def silence(self, path="", method=None, **limit):
        return self._on_request("silence", path, method, **limit)

    def lose_reply(self, path="", method=None, calls=1, **limit):
        return self._on_request("lose_reply", path, method, calls=calls, **limit)

    def after_write(self, hook, path="", method=None, **limit):
        return self._on_request("after_write", path, method, hook=hook, **limit)
