"""The images of the cases, and a front to their registry that misbehaves."""

import collections
import time

import urllib3

from tests.sandbox.loopback import Handler, Server

from .node import busybox_layer

_SHELL = {"Cmd": ["sh"], "Env": ["PATH=/bin"]}
_CONFIGS = {
    "app:1": _SHELL,
    "numbered:1": {**_SHELL, "User": "1000"},
    "named:1": {**_SHELL, "User": "app"},
    "bare:1": {"Env": ["PATH=/bin"]},
}
_SLOW_SECONDS = 75


def push_images(registry):
    for image, config in _CONFIGS.items():
        registry.push(image, "amd64", layer=busybox_layer(), config=config)
    registry.push("arm:1", "arm64", "s390x", layer=busybox_layer(), config=_SHELL)


class _Front(Handler):
    """Serves app:1 under any name. The name's first part says what goes wrong."""

    def do_HEAD(self):
        self.serve(b"")

    def reply(self, status, body, headers=None):
        super().reply(status, body, headers)
        self.close_connection = True  # A reply to HEAD has a body here, which nobody reads.

    def serve(self, body):
        if self.path.startswith("/token"):
            return self.reply(404, b"not found")
        if self.path == "/v2/":
            return self.reply(200, {})
        _root, _v2, fault, name, *rest = self.path.split("/")
        front = self.server.owner
        front.tries[name] += rest == ["manifests", "1"]
        if fault == "private":
            return self.reply(401, {"errors": [{"code": "UNAUTHORIZED"}]}, {"WWW-Authenticate": 'Basic realm="front"'})
        if fault == "lost" and front.tries[name] == 1:
            return self.reply(401, b"", {"WWW-Authenticate": f'Bearer realm="{self.server.url}/token"'})
        if fault == "slow" and front.tries[name] == 1:
            return self.reply(503, b"")
        if fault == "slow" and front.tries[name] == 2 and rest == ["manifests", "1"]:
            time.sleep(_SLOW_SECONDS)
        found = urllib3.request("GET", f"http://{front.behind}/v2/app/{'/'.join(rest)}")
        kept = ("Content-Type", "Docker-Content-Digest")
        return self.reply(found.status, found.data, {key: found.headers[key] for key in kept if key in found.headers})


class Front:
    def __init__(self, registry):
        self.behind, self.tries = registry.host, collections.Counter()
        self._server = Server(_Front, self)
        self.host = self._server.url.removeprefix("http://")

    def close(self):
        self._server.close()
