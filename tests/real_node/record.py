"""`make real-node-record`: installs each case with plain helm, and stores what the cluster shows meanwhile."""

import contextlib
import functools
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tests.sandbox import KubeError
from tests.sandbox.kube.informer import Informer

from .case import Failure
from .failures import FAILURES
from .recordings import FOLDER, slimmed
from .stage import Stage
from .successes import SUCCESSES

_KINDS = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "Pod", "Event")
# How long a success is followed after helm has ended, which covers `settle`.
_AFTER_SECONDS = 15


def record(informers, hosts, run):
    case, kube, started = run.case, run.cluster.kube, time.time()
    changes, known, logs, ended = [], {}, {}, None

    def note_changes():
        now = {
            f"{kind}/{each['metadata']['name']}": slimmed(each)
            for kind, informer in informers.items()
            for each in informer.all()
            if each["metadata"]["namespace"] == run.namespace
        }
        for key in (key for key in {**known, **now} if known.get(key) != now.get(key)):
            old, new = known.get(key, {}), now.get(key)
            changed = new and {part: value for part, value in new.items() if old.get(part) != value}
            changes.append([round(time.time() - started, 1), key, changed])
        known.clear()
        known.update(now)

    with ThreadPoolExecutor() as pool:
        note_changes()
        helm = pool.submit(run.helm, case.seconds if isinstance(case, Failure) else 400)
        while time.time() - started < (case.seconds if isinstance(case, Failure) else (ended or 400) + _AFTER_SECONDS):
            time.sleep(0.25)
            note_changes()
            ended = ended or (helm.done() and not helm.result().returncode and round(time.time() - started, 1))
    assert ended or isinstance(case, Failure), helm.result().stderr
    for pod in kube.list("Pod", run.namespace)[:5]:
        for name in (each["name"] for key in ("initContainers", "containers") for each in pod["spec"].get(key, ())):
            with contextlib.suppress(KubeError):
                logs[name] = logs.get(name) or kube.get(f"{kube.path(pod)}/log", container=name)
    head = {"started": round(started, 1), "seconds": round(time.time() - started), "helm_ended": ended or None}
    text = "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in [{**head, "logs": logs}, *changes])
    for name, host in hosts.items():
        text = text.replace(host, f"{name.lower()}.test")
    (FOLDER / f"{case.name}.jsonl").write_text(text)
    return len(changes)


def main(names):
    cases = [case for case in (*SUCCESSES, *FAILURES) if case.name in names or not names]
    with Stage(cases) as stage:
        kube = stage.cluster.kube
        informers = {kind: stage.enter_context(contextlib.closing(Informer(kube, kube.path(kind)))) for kind in _KINDS}
        work = functools.partial(record, informers, stage.hosts)
        futures = stage.start((work, case) for case in cases)
        for name, future in futures.items():
            print(f"{name}: {future.exception() or f'{future.result()} changes'}", flush=True)
    return any(future.exception() for future in futures.values())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
