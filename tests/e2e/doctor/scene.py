"""A namespace in which one fault is staged, and from which it is cleared away again."""

import contextlib
import json
import time
from datetime import UTC, datetime

from tests.sandbox import CHARTS, KubeError
from tests.sandbox.kube.kubelet import IGNORED_LABEL

from ..install.helpers import containers, thing, workload
from .objects import having

# How far the doctor's clock is ahead, so that nothing of a fault is too young.
LATER = 400


def moment(seconds=0):
    return datetime.fromtimestamp(time.time() + seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def ended(code, reason="Error", ago=5, lasted=3):
    times = {"startedAt": moment(-ago - lasted), "finishedAt": moment(-ago)}
    return {"terminated": {"exitCode": code, "reason": reason, **times}}


def container(state, last=None, restarts=0, name="main", ready=False):
    names = {"name": name, "image": "example", "imageID": "example"}
    return {**names, "ready": ready, "restartCount": restarts, "state": state, "lastState": last or {}}


def backing_off(last=None):
    return container({"waiting": {"reason": "CrashLoopBackOff"}}, last or ended(1), 6)


def _policy(statement):
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


class Scene(contextlib.ExitStack):
    """What it makes goes when it is closed. The workload of a scene is the Deployment `app`."""

    def __init__(self, sandbox, cluster, namespace):
        super().__init__()
        self.sandbox, self.cluster, self.kube, self.namespace = sandbox, cluster, cluster.kube, namespace
        self.kube.ensure_namespace(namespace)
        self.callback(self._remove_pods)

    def ref(self, kind="Deployment", name="app"):
        return f"{kind}/{self.namespace}/{name}"

    def add(self, *objects):
        """Return the last as it was stored."""
        for each in objects:
            made = self.kube.apply(each, self.namespace)
            self.callback(self.remove, made)
        return made

    def remove(self, obj):
        with contextlib.suppress(KubeError):
            self.kube.patch(obj, {"metadata": {"finalizers": None}})
        self.kube.delete(obj, propagationPolicy="Background", gracePeriodSeconds=0)

    def _remove_pods(self):
        def are_gone():
            left = [*self.kube.list("ReplicaSet", self.namespace), *self.pods()]
            for each in left:
                self.remove(each)
            return not left

        self.kube.wait_until(are_gone)

    def pods(self):
        return self.kube.list("Pod", self.namespace)

    def listed(self, kind):
        return json.dumps(self.kube.list(kind, self.namespace))

    def shows(self, words, kind="Pod"):
        """Wait until the cluster itself shows the symptom."""
        self.kube.wait_until(lambda: words in self.listed(kind), 60, words)

    def has_event(self, reason, obj):
        fields = f"reason={reason},involvedObject.uid={obj['metadata']['uid']}"
        self.kube.wait_until(lambda: self.kube.list("Event", self.namespace, fieldSelector=fields), 60, reason)

    def app(self, state=None, labels=(), **spec):
        made = having(workload("app", **{"containers": containers("1m"), **spec}), namespace=self.namespace)
        template = made["spec"]["template"]["metadata"]
        template["labels"] |= dict(labels)
        template["annotations"] = {"sandbox.nodeready/state": state} if state else {}
        return self.add(made)

    def ready_app(self, **spec):
        self.app(**spec)
        self.kube.wait_rolled_out("Deployment", "app", self.namespace)

    def frozen(self, *states, log="", **spec):
        """An app whose pod stays as it is told. The simulated kubelet's own crash loop never stands still."""
        self.cluster.set_log("app", log, self.namespace)
        self.app(labels={IGNORED_LABEL: "true"}, **spec)
        return self.report("app", *states)

    def freeze(self, *states):
        """The same for the pod that the app has now. One that replaces it runs as usual."""
        (pod,) = self.pods()
        self.kube.patch(pod, {"metadata": {"labels": {IGNORED_LABEL: "true"}}})
        self.kube.wait_until(lambda: not self.cluster.kubelet.pods.get(pod["metadata"]["name"], self.namespace))
        self.cluster.kubelet.settle()
        return self.report("app", *states)

    def report(self, prefix, *states, phase="Running", since=0):
        """Stand in for the kubelet of a pod that the simulated one ignores."""

        def placed():
            return [x for x in self.pods() if x["metadata"]["name"].startswith(prefix) and x["spec"].get("nodeName")]

        (pod,) = self.kube.wait_until(placed)
        ready = {"type": "Ready", "status": str(all(x["ready"] for x in states)), "lastTransitionTime": moment(since)}
        status = {"phase": phase, "podIP": "10.0.31.1", "conditions": [ready], "containerStatuses": states}
        return self.kube.patch(pod, {"status": status}, subresource="status", strategic=True)

    def warn(self, obj, reason, message, count=12, **more):
        """Stand in for a controller that has been saying this for an hour."""
        about = {key: obj["metadata"].get(key) for key in ("namespace", "name", "uid")}
        about |= {"kind": obj["kind"], "fieldPath": more.pop("path", "")}
        times = {"firstTimestamp": moment(-3600), "lastTimestamp": moment(), "count": count}
        said = {"type": "Warning", "reason": reason, "message": message, **times, **more}
        return self.kube.apply(
            thing("v1", "Event", f"{reason.lower()}.{about['uid']}", involvedObject=about, **said), self.namespace
        )

    def account(self, role):
        """Make the ServiceAccount `app`, with a role for IRSA. Return what a pod needs to use it."""
        self.add(having(thing("v1", "ServiceAccount", "app"), annotations={"eks.amazonaws.com/role-arn": role}))
        return {"serviceAccountName": "app"}

    def irsa_role(self, account=None, namespace=None, key="{issuer}:sub"):
        """A role that trusts the account `app`, or that of another AWS account or namespace."""
        issuer = self.cluster.describe()["identity"]["oidc"]["issuer"].removeprefix("https://")
        statement = {
            "Effect": "Allow",
            "Principal": {"Federated": f"arn:aws:iam::{account or self.sandbox.account_id}:oidc-provider/{issuer}"},
            "Action": "sts:AssumeRoleWithWebIdentity",
            "Condition": {
                "StringEquals": {key.format(issuer=issuer): f"system:serviceaccount:{namespace or self.namespace}:app"}
            },
        }
        return self.role(statement)

    def role(self, statement):
        iam = self.sandbox.client("iam")
        self.callback(iam.delete_role, RoleName=self.namespace)
        return iam.create_role(RoleName=self.namespace, AssumeRolePolicyDocument=_policy(statement))["Role"]["Arn"]

    def trust(self, statement):
        self.sandbox.client("iam").update_assume_role_policy(RoleName=self.namespace, PolicyDocument=_policy(statement))

    def release(self, *flags):
        """Install the release `app`, and return helm's outcome."""
        self.callback(self.cluster.helm, "uninstall", "app", "-n", self.namespace, check=True)
        return self.cluster.helm("install", "app", CHARTS / "web", "-n", self.namespace, *(flags or ["--wait"]))
