"""What a case is, and the objects that cases are written with."""

import json
from dataclasses import dataclass, field

from tests.sandbox.kube.kubelet import IGNORED_LABEL

SERVE = "exec httpd -f -p 8080"
# Where all containers of one run of a case share files.
SHARED = "/shared"


@dataclass(frozen=True)
class Case:
    """A release. In its objects, REGISTRY, FRONT and NAMESPACE stand for those of the run."""

    name: str
    objects: list
    # The objects of a revision that is installed first.
    before: list = field(default_factory=list)
    # Objects that someone else applies, so many seconds after the release's first pod is made.
    later: tuple = ()
    # For eks_release.
    options: dict = field(default_factory=dict)
    # Plain helm's version, as the control.
    helm: int = 4
    # About how long it takes. A failure is recorded for so long.
    seconds: int = 45


@dataclass(frozen=True)
class Failure(Case):
    """One that never works. The message names `blamed`, and holds the kubelet's `evidence`, the `log` and the `fix`."""

    evidence: str = ""
    log: str = ""
    fix: str = ""
    blamed: str = "app"
    # How long after the evidence shows helm is stopped. None is at the third crash.
    grace: float | None = None
    # The code with which the gate refuses it before the install.
    refused: str = ""


def filled_in(value, **names):
    text = json.dumps(value)
    for name, replacement in names.items():
        text = text.replace(name, replacement)
    return json.loads(text)


def probe(**settings):
    return {"tcpSocket": {"port": 8080}, "periodSeconds": 2, "timeoutSeconds": 10, **settings}


def container(script=SERVE, name="main", image="app:1", ready=True, **fields):
    """It runs a shell script. With `ready`, it is Ready once that serves."""
    image = image if "/" in image else f"REGISTRY/{image}"
    command = {"command": ["sh", "-c", script]} if script else {}
    mounts = [{"name": "shared", "mountPath": SHARED}, *fields.pop("volumeMounts", ())]
    probes = {"readinessProbe": probe()} if ready else {}
    return {"name": name, "image": image, **command, **probes, "volumeMounts": mounts, **fields}


def step(script, name="setup", **fields):
    """An init container, or a Job's."""
    return container(script, name, ready=False, **fields)


def sidecar(script, **fields):
    return step(script, "proxy", restartPolicy="Always", **fields)


def fails_first(times, then=SERVE):
    """A script that fails so many times."""
    count = f"echo >>{SHARED}/tries; [ $(wc -l <{SHARED}/tries) -gt {times} ]"
    return f"{count} || {{ echo not yet; exit 1; }}; {then}"


def thing(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def template(containers, labels, volumes=(), **spec):
    shared = {"name": "shared", "hostPath": {"path": "/tmp/NAMESPACE", "type": "DirectoryOrCreate"}}
    fixed = {
        "nodeSelector": {IGNORED_LABEL: "real"},
        "automountServiceAccountToken": False,
        "terminationGracePeriodSeconds": 1,
        "containers": list(containers) or [container()],
        "volumes": [shared, *volumes],
    }
    return {"metadata": {"labels": labels}, "spec": {**fixed, **spec}}


def workload(*containers, name="app", kind="Deployment", labels=None, settings=None, **spec):
    labels = labels or {"app": name}
    own = {"selector": {"matchLabels": labels}, "template": template(containers, labels, **spec)}
    return thing("apps/v1", kind, name, spec={**own, **(settings or {})})


def job(*containers, name="migrate", hook=None, settings=None, **spec):
    pods = template(containers, {"app": name}, **{"restartPolicy": "Never", **spec})
    made = thing("batch/v1", "Job", name, spec={"template": pods, **(settings or {})})
    made["metadata"]["annotations"] = {"helm.sh/hook": hook} if hook else {}
    return made


def service(name):
    return thing("v1", "Service", name, spec={"selector": {"app": name}, "ports": [{"port": 8080}]})
