"""A collection of Kubernetes objects, kept current by a watch."""

import contextlib
import http.client
import json
import threading
from urllib.parse import urlencode

from ..loopback import hang_up
from .client import UNREACHABLE, KubeError


def _key(resource):
    return resource["metadata"].get("namespace"), resource["metadata"]["name"]


class Informer:
    def __init__(self, kube, path, on_change=lambda: None, **selectors):
        self._kube, self._path, self._selectors, self._on_change = kube, path, selectors, on_change
        self._closed = threading.Event()
        self._socket = None
        self._version = self._list()
        threading.Thread(target=self._run, daemon=True).start()

    def all(self):
        return list(self._items.values())

    def get(self, name, namespace=None):
        return self._items.get((namespace, name))

    def close(self):
        self._closed.set()
        if self._socket:
            hang_up(self._socket)

    def _list(self):
        answer = self._kube.get(self._path, **self._selectors)
        self._items = {_key(item): item for item in answer["items"]}
        self._on_change()
        return answer["metadata"]["resourceVersion"]

    def _run(self):
        while not self._closed.is_set():
            with contextlib.suppress(KubeError, ValueError, http.client.HTTPException, *UNREACHABLE):
                self._watch(self._version or self._list())
            self._version = None
            self._closed.wait(0.2)

    def _watch(self, version):
        connection = http.client.HTTPSConnection(self._kube.url.removeprefix("https://"), context=self._kube.tls)
        with contextlib.closing(connection):
            query = urlencode({"watch": "true", "resourceVersion": version, **self._selectors})
            connection.request("GET", f"{self._path}?{query}", headers={"Authorization": f"Bearer {self._kube.token}"})
            self._socket = connection.sock
            if self._closed.is_set():
                return
            for line in connection.getresponse():
                event = json.loads(line)
                if event.get("type") in ("ADDED", "MODIFIED"):
                    self._items[_key(event["object"])] = event["object"]
                elif event.get("type") == "DELETED":
                    self._items.pop(_key(event["object"]), None)
                else:
                    return
                self._on_change()
