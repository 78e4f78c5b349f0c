"""Template, gate, install: every verdict here is put to the real helm."""

import re
import shlex

import yaml

from tests.e2e.gate import helpers
from tests.e2e.gate.helpers import check, codes, gate, roots

from .causes import Stuck

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
# What helm says when it applied everything and then waited in vain.
_TIMED_OUT = "deadline exceeded|timed out"


class Release:
    """The release `app` of a chart that is written anew from objects for each step."""

    def __init__(self, cluster, folder):
        self.cluster = cluster
        self.folder = folder
        self.namespace = "default"
        self.options = {}
        # The helm that judges. The gate learns of it only through the option helm_version.
        self.version = 4
        (folder / "Chart.yaml").write_text("apiVersion: v2\nname: app\nversion: 1.0.0\n")

    def render(self, objects, crds=(), include_crds=True):
        for name, content in (("templates", objects), ("crds", crds)):
            (self.folder / name).mkdir(exist_ok=True)
            file = self.folder / name / "all.yaml"
            file.unlink(missing_ok=True)
            if content:
                file.write_text(content if isinstance(content, str) else yaml.safe_dump_all(content))
        flags = ["--namespace", self.namespace, f"--include-crds={include_crds}"]
        return self.cluster.helm("template", "app", self.folder, *flags, check=True).stdout

    def gate(self, objects, **rendering):
        options = {"namespace": self.namespace, "release_name": "app", **self.options}
        return gate(self.cluster, manifests=self.render(objects, **rendering), **options)

    def helm(self, timeout):
        flags = ("--namespace", self.namespace, "--create-namespace", "--wait", "--wait-for-jobs", "--timeout", timeout)
        return self.cluster.helm("upgrade", "--install", "app", self.folder, *flags, version=self.version)

    def follow(self, remedy):
        """Run the remedy's kubectl commands as they are worded."""
        commands = [shlex.split(each)[1:] for each in re.findall(r"`(kubectl [^`]+)`", remedy)]
        assert commands, remedy
        for words in commands:
            self.cluster.kubectl(*words, check=True)

    def leave_failed(self, objects, cause):
        """An attempt that the gate was not asked about, and that fails for this cause."""
        self.render(objects)
        self.fails(cause)

    def installs(self):
        installed = self.helm("90s")
        assert installed.returncode == 0, (installed.stderr, self._events())

    def _events(self):
        return self.cluster.kubectl("get", "events,pods,pvc", "--namespace", self.namespace).stdout

    def fails(self, cause, *more):
        """Helm fails for this cause: a pattern of its error text, or one or more `Stuck` objects that it waited for."""
        waits = isinstance(cause, Stuck)
        assert waits or (cause and not more), "Give the text of helm's error, or the objects that it waits for."
        installed = self.helm("2s" if waits else "90s")
        assert installed.returncode != 0, "helm installed"
        assert re.search(_TIMED_OUT if waits else cause, installed.stderr), installed.stderr
        if waits:
            for each in (cause, *more):
                each.confirm(self.cluster.kube, self.namespace)
        else:
            assert not re.search(_TIMED_OUT, installed.stderr), f"A timeout is no cause: {installed.stderr}"

    def green(self, objects, **rendering):
        result = self.gate(objects, **rendering)
        assert result["verified"], (result["msg"], result["findings"], result["checks"])
        self.installs()
        return result

    def red(self, objects, root, says, cause, *more, **rendering):
        """The gate is red with this root cause and message, and helm fails for `cause`, as in `fails`."""
        result = self.gate(objects, **rendering)
        assert set(roots(result)) == {root}, (result["msg"], result["findings"], result["checks"])
        assert says in result["msg"]
        self.fails(cause, *more)
        return result

    def open(self, objects, why, **rendering):
        """Ready but unverified, for a warning's code or a skipped check. The caller says what helm then does."""
        result = self.gate(objects, **rendering)
        assert (result["ready"], result["verified"]) == (True, False), (result["msg"], result["findings"])
        assert why in codes(result, "warning") or check(result, why)["status"] == "skipped"
        return result


def thing(api_version, kind, name, **body):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **body}


def containers(cpu="100m", image="example", **more):
    return [{"name": "main", "image": image, "resources": {"requests": {"cpu": cpu}} if cpu else {}, **more}]


def workload(name="web", replicas=1, cpu="100m", kind="Deployment", more=None, **spec):
    made = helpers.deployment(name, **{"containers": containers(cpu), **spec})
    size = {} if kind == "DaemonSet" else {"replicas": replicas}
    return thing("apps/v1", kind, name, spec={**made["spec"], **size, **(more or {})})


def job(name, hook="", cpu="100m", **spec):
    template = {"spec": {"restartPolicy": "Never", "containers": containers(cpu), **spec}}
    return hooked(thing("batch/v1", "Job", name, spec={"template": template}), hook)


def hooked(made, hook, weight=0):
    annotations = {"helm.sh/hook": hook, "helm.sh/hook-weight": str(weight)} if hook else {}
    return {**made, "metadata": {**made["metadata"], "annotations": annotations}}


def quota(**hard):
    return thing("v1", "ResourceQuota", "budget", spec={"hard": hard})


def enforce_quota(cluster, **hard):
    cluster.kube.apply(quota(**hard))

    def is_in_force():
        found = cluster.kube.get("ResourceQuota", "budget")
        return found["status"].get("used") and found["status"]["hard"] == found["spec"]["hard"]

    cluster.kube.wait_until(is_in_force)
