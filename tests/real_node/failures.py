"""Releases that never work, with what each must be told."""

from functools import partial
from math import inf

from .case import SERVE, SHARED, Failure, container, job, probe, service, sidecar, step, thing, workload
from .successes import AT_LOGIN, FROM_LOGIN, MOUNTS_LOGIN

CRASH = "echo FATAL: no settings; exit 3"
NON_ROOT = {"securityContext": {"runAsNonRoot": True}}
SCRIPT = thing("v1", "ConfigMap", "script", data={"run": "no program\n"})
MOUNTS_SCRIPT = {"volumes": [{"name": "script", "configMap": {"name": "script", "defaultMode": 0o755}}]}
SHARED_LABELS = {"app": "shop"}

crash = partial(Failure, evidence="exit code 3", log="FATAL: no settings", fix="its log")
at_once = partial(Failure, grace=0, seconds=20)
after_a_minute = partial(Failure, grace=60, seconds=85)
after_two_minutes = partial(Failure, grace=120, seconds=150)
failed_hook = partial(crash, blamed="migrate", seconds=65)


def running(*command, **fields):
    return container(None, command=list(command), **fields)


FAILURES = [
    crash("crash", [workload(container(CRASH))]),
    crash("crash-after-4-seconds", [workload(container(f"sleep 4; {CRASH}", ready=False))], seconds=55),
    crash("crash-of-a-set", [workload(container(CRASH), kind="StatefulSet")]),
    crash("crash-of-an-init", [workload(initContainers=[step(CRASH)])]),
    crash("crash-of-a-sidecar", [workload(initContainers=[sidecar(f"sleep 2; {CRASH}")])], seconds=55),
    crash("crash-in-an-upgrade", [workload(container(CRASH))], before=[workload()]),
    crash(
        "overlapping-selectors",
        [
            workload(container(f"sleep 8; {SERVE}"), name="front", labels=SHARED_LABELS, kind="DaemonSet"),
            workload(container(CRASH), labels={**SHARED_LABELS, "part": "worker"}, kind="StatefulSet"),
        ],
        seconds=70,
    ),
    crash(
        "crash-of-what-is-awaited",
        [
            service("db"),
            workload(container(CRASH), name="db"),
            workload(initContainers=[step("sleep 1000", env=[{"name": "DATABASE", "value": "postgres://db:8080"}])]),
        ],
        blamed="db",
    ),
    failed_hook("hook", [job(step(CRASH), hook="pre-install", restartPolicy="OnFailure"), workload()]),
    failed_hook(
        "hook-beside-a-sidecar",
        [job(step(CRASH), hook="pre-install", initContainers=[sidecar(SERVE)]), workload()],
        seconds=80,
    ),
    Failure(
        "hook-out-of-time",
        [job(step("sleep 1000"), hook="pre-install", settings={"activeDeadlineSeconds": 10}), workload()],
        evidence="active longer than specified deadline",
        fix="activeDeadlineSeconds",
        blamed="migrate",
        grace=inf,
        seconds=25,
    ),
    Failure("silent-crash", [workload(container("exit 3"))], evidence="exit code 3", fix="command"),
    Failure(
        "termination-message",
        [workload(container("echo licence expired >/dev/termination-log; exit 3"))],
        evidence="exit code 3",
        log="licence expired",
        fix="its message",
    ),
    Failure("exit-zero", [workload(container("echo done"))], evidence="exit code 0", fix="foreground"),
    Failure(
        "wrong-format",
        [SCRIPT, workload(running("/s/run", volumeMounts=[{"name": "script", "mountPath": "/s"}]), **MOUNTS_SCRIPT)],
        evidence="exit code 1",
        log="exec format error",
        fix="its log",
    ),
    Failure(
        "out-of-memory",
        [workload(container("sleep 2; exec tail /dev/zero", resources={"limits": {"memory": "32Mi"}}))],
        evidence="OOMKilled",
        fix="memory limit",
        seconds=55,
    ),
    Failure(
        "liveness-kills",
        [workload(container(f"sleep 60; {SERVE}", livenessProbe=probe()))],
        evidence="Liveness probe failed: dial tcp",
        fix="startupProbe",
        seconds=60,
    ),
    Failure(
        "startup-probe-kills",
        [workload(container(f"sleep 60; {SERVE}", startupProbe=probe()))],
        evidence="Startup probe failed: dial tcp",
        fix="failureThreshold",
        seconds=60,
    ),
    Failure(
        "post-start-fails",
        [workload(container(lifecycle={"postStart": {"exec": {"command": ["sh", "-c", "exit 7"]}}}))],
        evidence="PostStartHook failed",
        fix="postStart",
        seconds=60,
    ),
    Failure(
        "never-ready",
        [workload(container("sleep 1000"))],
        evidence="Readiness probe failed: dial tcp",
        fix="readinessProbe",
        grace=inf,
        options={"wait_timeout": 60},
        seconds=25,
    ),
    at_once("missing-command", [workload(running("/app/server"))], evidence="/app/server: no such file", fix="command"),
    at_once("command-not-on-path", [workload(running("server"))], evidence="not found in $PATH", fix="command"),
    at_once("command-is-a-folder", [workload(running("/bin"))], evidence="permission denied", fix="command"),
    Failure(
        "file-over-a-folder",
        [
            SCRIPT,
            workload(
                container(volumeMounts=[{"name": "script", "mountPath": "/bin", "subPath": "run"}]), **MOUNTS_SCRIPT
            ),
        ],
        evidence="not a directory",
        fix="mounts",
    ),
    at_once(
        "no-command",
        [workload(container(None, image="bare:1"))],
        evidence="no command specified",
        fix="command",
        refused="pod_cannot_start",
    ),
    at_once(
        "root-image",
        [workload(**NON_ROOT)],
        evidence="image will run as root",
        fix="runAsUser",
        refused="pod_cannot_start",
    ),
    at_once(
        "named-user",
        [workload(container(image="named:1"), **NON_ROOT)],
        evidence="non-numeric user (app)",
        fix="runAsUser",
        refused="pod_cannot_start",
    ),
    after_a_minute("unknown-user", [workload(container(image="named:1"))], evidence="/etc/passwd", fix="describe pod"),
    at_once(
        "unsafe-sysctl",
        [workload(securityContext={"sysctls": [{"name": "net.core.somaxconn", "value": "1024"}]})],
        evidence='forbidden sysctl: "net.core.somaxconn"',
        fix="allowedUnsafeSysctls",
        seconds=4,
    ),
    at_once(
        "another-system",
        [workload(os={"name": "windows"})],
        evidence="PodOSNotSupported",
        fix="node",
        seconds=4,
    ),
    after_a_minute(
        "missing-seccomp-profile",
        [
            workload(
                container(securityContext={"seccompProfile": {"type": "Localhost", "localhostProfile": "app.json"}})
            )
        ],
        evidence="cannot load seccomp profile",
        fix="describe pod",
    ),
    at_once(
        "missing-tag", [workload(container(image="app:2"))], evidence="not found", fix="image", refused="image_missing"
    ),
    at_once(
        "another-platform",
        [workload(container(image="arm:1"))],
        evidence="no match for platform",
        fix="image",
        refused="image_platform_missing",
    ),
    at_once(
        "invalid-image",
        [workload(container(image="App:1"))],
        evidence="must be lowercase",
        fix="image",
        refused="pod_cannot_start",
    ),
    at_once(
        "never-pulled",
        [workload(container(image="local:1", imagePullPolicy="Never"))],
        evidence="pull policy of Never",
        fix="imagePullPolicy",
    ),
    after_a_minute(
        "private-image",
        [workload(container(image="FRONT/private/app:1"))],
        evidence="401 Unauthorized",
        fix="imagePullSecret",
        refused="image_denied",
    ),
    after_a_minute(
        "missing-secret",
        [workload(container(env=FROM_LOGIN))],
        evidence='secret "login" not found',
        fix="Create it",
        refused="reference_missing",
    ),
    after_two_minutes(
        "missing-volume",
        [workload(container(volumeMounts=AT_LOGIN), **MOUNTS_LOGIN)],
        evidence='secret "login" not found',
        fix="Create it",
        refused="reference_missing",
    ),
    after_two_minutes(
        "missing-host-path",
        [
            workload(
                container(volumeMounts=[{"name": "disk", "mountPath": "/disk"}]),
                volumes=[{"name": "disk", "hostPath": {"path": f"{SHARED}-disk", "type": "Directory"}}],
            )
        ],
        evidence="hostPath type check failed",
        fix="volume",
    ),
    after_two_minutes(
        "missing-runtime",
        [
            thing("node.k8s.io/v1", "RuntimeClass", "NAMESPACE", handler="gvisor"),
            workload(runtimeClassName="NAMESPACE"),
        ],
        evidence='no runtime for "gvisor" is configured',
        fix="runtime",
    ),
]
