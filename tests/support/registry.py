"""A real image registry on loopback, and a front that gives it the logins and the faults of a public one."""

import base64
import contextlib
import hashlib
import json
import socket
import subprocess

import urllib3

from tests.sandbox import wait_until
from tests.sandbox.loopback import HOST, Handler, Server
from tests.sandbox.processes import find_program

_MANIFEST, _INDEX = (f"application/vnd.oci.image.{kind}.v1+json" for kind in ("manifest", "index"))
_HTTP = urllib3.PoolManager(retries=False)
TOKEN = "dummy-registry-token"


def _descriptor(content, media_type):
    return {"mediaType": media_type, "digest": f"sha256:{hashlib.sha256(content).hexdigest()}", "size": len(content)}


class Registry(contextlib.AbstractContextManager):
    """crane's registry, which keeps images in memory and asks nobody to log in."""

    def __init__(self):
        with socket.create_server((HOST, 0)) as free:
            self.host = f"{HOST}:{free.getsockname()[1]}"
        command = [find_program("crane"), "registry", "serve", "--address", self.host]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(self._answers, what="the registry")

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        with contextlib.suppress(urllib3.exceptions.HTTPError):
            return _HTTP.request("GET", f"http://{self.host}/v2/").status == 200

    def _put(self, method, path, content, media_type):
        reply = _HTTP.request(
            method, f"http://{self.host}/v2/{path}", body=content, headers={"Content-Type": media_type}
        )
        assert reply.status == 201, reply.data
        return _descriptor(content, media_type)

    def push(self, image, *architectures, layer=None, config=None):
        """Push REPOSITORY:TAG, as a single manifest for one architecture or as an index. Return its whole name.

        `layer` is a tar archive, and `config` holds such keys as User and Cmd.
        """
        repository, tag = image.split(":")

        def blob(content, kind):
            path = f"{repository}/blobs/uploads/?digest={_descriptor(content, kind)['digest']}"
            return self._put("POST", path, content, f"application/vnd.oci.image.{kind}")

        def manifest(architecture, reference):
            platform = {"os": "linux", "architecture": architecture}
            layers = [blob(layer, "layer.v1.tar")] if layer else []
            rootfs = {"type": "layers", "diff_ids": [each["digest"] for each in layers]}
            whole = {**platform, "rootfs": rootfs, "config": {"Cmd": ["/app"]} if config is None else config}
            stored = blob(json.dumps(whole).encode(), "config.v1+json")
            content = {"schemaVersion": 2, "mediaType": _MANIFEST, "config": stored, "layers": layers}
            path = f"{repository}/manifests/{reference}"
            return {**self._put("PUT", path, json.dumps(content).encode(), _MANIFEST), "platform": platform}

        if architectures[1:]:
            manifests = [manifest(each, each) for each in architectures]
            index = {"schemaVersion": 2, "mediaType": _INDEX, "manifests": manifests}
            self._put("PUT", f"{repository}/manifests/{tag}", json.dumps(index).encode(), _INDEX)
        else:
            manifest(architectures[0], tag)
        return f"{self.host}/{image}"


class _Front(Handler):
    def serve(self, body):
        front, given = self.server.owner, self.headers.get("Authorization")
        front.requests.append((self.path.partition("?")[0], given))
        basic = front.login and f"Basic {base64.b64encode(front.login.encode()).decode()}"
        challenge = (
            f'Bearer realm="{front.realm or self.server.url}/token",service="front"' if front.bearer else "Basic"
        )
        if front.moved_to:
            return self.reply(307, b"", {"Location": f"http://{front.moved_to.host}{self.path}"})
        if front.status:
            return self.stay_silent() if front.status == "silent" else self.reply(front.status, b"<html></html>")
        if self.path.startswith("/token"):
            return self.reply(200, {"token": TOKEN if basic and given == basic else "anonymous"})
        if front.needs_token and given != "Bearer anonymous":
            return self.reply(401, {"errors": [{"code": "UNAUTHORIZED"}]}, {"WWW-Authenticate": challenge})
        if basic and given != (f"Bearer {TOKEN}" if front.bearer else basic):
            return self.reply(401, {"errors": [{"code": "UNAUTHORIZED"}]}, {"WWW-Authenticate": challenge})
        if front.store and "/blobs/" in self.path:
            return self.reply(307, b"", {"Location": f"http://{front.store.host}{self.path}"})
        reply = _HTTP.request(
            "GET", f"http://{front.behind.host}{self.path}", headers={"Accept": self.headers["Accept"] or ""}
        )
        return self.reply(reply.status, reply.data)


class Front:
    """With `login`, NAME:PASSWORD, it is private. It sends blobs to `store`, and `status` is all it answers."""

    def __init__(self, behind, *, login=None, bearer=True, realm=None, store=None, status=None, tls=None):
        self.behind, self.login, self.bearer, self.realm, self.store, self.status = (
            behind,
            login,
            bearer,
            realm,
            store,
            status,
        )
        self.requests = []
        # Another front to which all is redirected, and whether even those without a login need a token.
        self.moved_to, self.needs_token = None, False
        self._server = Server(_Front, self, tls=tls)
        self.host = self._server.url.partition("://")[2]

    def close(self):
        self._server.close()
