"""What the real kubelet and the controllers showed for each case, as `make real-node-record` has stored it.

A file's first line is its head. Each other line is a change: its second, KIND/NAME, and the object's changed top-level
keys, or null if it is gone.
"""

import json
from pathlib import Path

FOLDER = Path(__file__).with_name("recorded")
_NOISE = {
    *("managedFields", "resourceVersion", "containerID", "imageID", "hostIPs", "podIPs", "lastProbeTime", "user"),
    *("tolerations", "nodeSelector", "reportingComponent", "reportingInstance", "eventTime", "source", "dnsPolicy"),
    *("terminationMessagePath", "terminationMessagePolicy", "schedulerName", "enableServiceLinks", "preemptionPolicy"),
}


def slimmed(value, key=None):
    """Return an object without what is long and says nothing."""
    if isinstance(value, dict):
        noise = _NOISE | ({"volumeMounts", "resources"} if str(key).endswith("Statuses") else set())
        return {name: slimmed(each, name) for name, each in value.items() if name not in noise}
    return [slimmed(each, key) for each in value] if isinstance(value, list) else value


class Recording:
    def __init__(self, name):
        head, *self.changes = map(json.loads, (FOLDER / f"{name}.jsonl").read_text().splitlines())
        # `started` is the time of day of second 0. `helm_ended` is None unless helm succeeded.
        self.started, self.seconds, self.helm_ended, self.logs = head.values()

    def at(self, second):
        """Return the objects as they were then, by KIND/NAME."""
        objects = {}
        for _second, key, changed in (each for each in self.changes if each[0] <= second):
            objects[key] = changed and {**(objects.get(key) or {}), **changed}
        return {key: each for key, each in objects.items() if each}
