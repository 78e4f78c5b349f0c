"""A small JSON client for the Kubernetes API."""

import contextlib
import json
from urllib.parse import urlencode

import urllib3
import yaml

from ..waiting import SandboxError, wait_until

_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
UNREACHABLE = (urllib3.exceptions.HTTPError, OSError)


class KubeError(SandboxError):
    """The API server refused a request; `status` is the HTTP code."""

    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status = status
        self.message = message


def has_unready_taint(node):
    unready = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
    return any(taint["key"] in unready for taint in node["spec"].get("taints", []))


def is_ready(resource):
    """Whether a Node or Pod has Ready=True."""
    conditions = resource.get("status", {}).get("conditions") or []
    return any(condition["type"] == "Ready" and condition["status"] == "True" for condition in conditions)


class Kube:
    """A `target` is a path, an object, or a kind followed by name and namespace."""

    wait_until = staticmethod(wait_until)

    def __init__(self, url, tls, token):
        self.url = url
        self.tls = tls
        self.token = token
        retries = urllib3.Retry(total=1, redirect=False, respect_retry_after_header=False)
        self._pool = urllib3.connection_from_url(url, ssl_context=tls, maxsize=16, retries=retries, timeout=90)
        self._kinds = {}

    def close(self):
        self._pool.close()

    def request(self, method, path, body=None, headers=None, **query):
        query = {name: value for name, value in query.items() if value is not None}
        if query:
            path += ("&" if "?" in path else "?") + urlencode(query)
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json", **(headers or {})}
        response = self._pool.request(method, path, body=None if body is None else json.dumps(body), headers=headers)
        is_json = "json" in response.headers.get("Content-Type", "")
        answer = json.loads(response.data) if is_json else response.data.decode()
        if response.status >= 400:
            raise KubeError(response.status, answer.get("message") if is_json else answer)
        return answer

    def _discover(self):
        kinds = {}
        for root in ("/api", "/apis"):
            for group in self.request("GET", root, headers={"Accept": _DISCOVERY})["items"]:
                for version in group["versions"]:
                    api_version = f"{group['metadata'].get('name', '')}/{version['version']}".lstrip("/")
                    for resource in version.get("resources", []):
                        entry = (f"{root}/{api_version}", resource["resource"], resource["scope"] == "Namespaced")
                        kind = resource["responseKind"]["kind"]
                        kinds[api_version, kind] = entry
                        kinds.setdefault((None, kind), entry)
        self._kinds = kinds
        return kinds

    def forget_kinds(self):
        self._kinds = {}

    def api_versions(self):
        """Each `GROUP/VERSION` and `GROUP/VERSION/KIND` that is served, as helm's --api-versions takes them."""
        served = [(version, kind) for version, kind in self._discover() if version]
        return sorted({name for version, kind in served for name in (version, f"{version}/{kind}")})

    def _resource(self, api_version, kind):
        key = (api_version, kind)
        return self._kinds.get(key) or wait_until(lambda: self._discover().get(key), 10, f"the kind {kind}")

    def path(self, target, name=None, namespace=None):
        """The path of one object or, given only a kind, of its collection."""
        if isinstance(target, str) and target.startswith("/"):
            return target
        api_version, kind = None, target
        if isinstance(target, dict):
            api_version, kind, name = target.get("apiVersion"), target["kind"], target["metadata"].get("name", "")
            namespace = target["metadata"].get("namespace") or namespace
        prefix, plural, namespaced = self._resource(api_version, kind)
        if namespaced and (namespace or name is not None):
            prefix += f"/namespaces/{namespace or 'default'}"
        return f"{prefix}/{plural}" if name is None else f"{prefix}/{plural}/{name}"

    def get(self, target, name=None, namespace=None, **query):
        return self.request("GET", self.path(target, name, namespace), **query)

    def find(self, target, name=None, namespace=None):
        """Like `get`, with None for a missing object."""
        try:
            return self.get(target, name, namespace)
        except KubeError as error:
            if error.status == 404:
                return None
            raise

    def list(self, target, namespace=None, **query):
        answer = self.get(target, None, namespace, **query)
        identity = {"apiVersion": answer["apiVersion"], "kind": answer["kind"].removesuffix("List")}
        return [{**identity, **item} for item in answer["items"]]

    def create(self, resource, body=None, *, namespace=None, dry_run=False):
        """Create an object, or post `body` to a path."""
        path = resource if body is not None else self.path(resource, namespace=namespace).rsplit("/", 1)[0]
        return self.request("POST", path, body or resource, dryRun="All" if dry_run else None)

    def apply(self, resources, namespace=None, manager="sandbox", force=True):
        """Server-side apply one object, a list of them, or YAML text."""
        if isinstance(resources, str):
            resources = [document for document in yaml.safe_load_all(resources) if document]
        if not isinstance(resources, dict):
            return [self.apply(resource, namespace, manager, force) for resource in resources]
        path = self.path(resources, namespace=namespace)
        headers = {"Content-Type": "application/apply-patch+yaml"}
        return self.request("PATCH", path, resources, headers, fieldManager=manager, force=str(force).lower())

    def patch(self, target, patch, *, subresource=None, strategic=False, **query):
        """A dict is a merge patch and a list a JSON patch. `target` is a path or an object."""
        style = "json" if isinstance(patch, list) else "strategic-merge" if strategic else "merge"
        path = self.path(target) + (f"/{subresource}" if subresource else "")
        return self.request("PATCH", path, patch, {"Content-Type": f"application/{style}-patch+json"}, **query)

    def delete(self, target, name=None, namespace=None, **query):
        """Delete an object if it is there."""
        try:
            return self.request("DELETE", self.path(target, name, namespace), **query)
        except KubeError as error:
            if error.status == 404:
                return None
            raise

    def ensure_namespace(self, name, labels=None):
        """Create a namespace and wait until pods can be made in it."""
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels or {}}})
        wait_until(lambda: self.find("ServiceAccount", "default", name), what=f"the default account of {name}")

    def wait_rolled_out(self, kind, name, namespace="default", timeout=30):
        """Wait until a Deployment, StatefulSet or DaemonSet has all its pods updated and Ready."""

        def rolled_out():
            workload = self.get(kind, name, namespace)
            status = workload["status"]
            wanted = workload["spec"].get("replicas", status.get("desiredNumberScheduled", 0))
            ready = status.get("readyReplicas", status.get("numberReady", 0))
            updated = status.get("updatedReplicas", status.get("updatedNumberScheduled", 0))
            current = status.get("observedGeneration") == workload["metadata"]["generation"]
            return current and ready == updated == wanted and workload

        return wait_until(rolled_out, timeout, f"{kind} {namespace}/{name} to roll out")

    def healthy(self):
        with contextlib.suppress(KubeError, *UNREACHABLE):
            return self.request("GET", "/readyz") == "ok"
        return False
