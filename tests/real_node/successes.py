"""Releases that plain helm installs, however long they take. None may be stopped."""

from .case import SERVE, SHARED, Case, container, fails_first, job, probe, service, sidecar, step, thing, workload

DATABASE = [
    service("db"),
    workload(container(f"sleep 50; touch {SHARED}/up; {SERVE}"), name="db", kind="StatefulSet"),
]
NEEDS_DATABASE = f"[ -e {SHARED}/up ] || {{ echo no database; exit 1; }}"
LOGIN = thing("v1", "Secret", "login", stringData={"password": "dummy-password"})
FROM_LOGIN = [{"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "login", "key": "password"}}}]
MOUNTS_LOGIN = {"volumes": [{"name": "login", "secret": {"secretName": "login"}}]}
AT_LOGIN = [{"name": "login", "mountPath": "/login"}]
UNCHECKED = {"check_images": False}
MISSING_AT_FIRST = {"ignore": [{"code": "reference_missing"}]}
ONE_AT_A_TIME = {"strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}}
# It is Ready while a file is there. Its first three runs crash.
VETERAN = workload(
    container(
        fails_first(3, f"touch {SHARED}/ok; {SERVE} -h {SHARED}"),
        readinessProbe={"httpGet": {"path": "/ok", "port": 8080}, "periodSeconds": 2, "failureThreshold": 1},
    )
)


def on_port(revision):
    ports = [{"containerPort": 8080, "hostPort": "PORT"}]
    own = container(f"REVISION={revision}; {SERVE}", ports=ports)
    # httpd, as the first process, ignores SIGTERM.
    return [workload(own, settings=ONE_AT_A_TIME, terminationGracePeriodSeconds=75 if revision == 1 else 1)]


def in_slots(seconds):
    """Three pods, on a node that has room for three."""
    own = container(f"sleep {seconds}; {SERVE}", resources={"limits": {"example.com/NAMESPACE": 1}})
    roll = {"replicas": 3, "strategy": {"rollingUpdate": {"maxSurge": 2, "maxUnavailable": 1}}}
    return [workload(own, settings=roll)]


SUCCESSES = [
    Case("ready-at-once", [workload()], seconds=10),
    Case("no-probe", [workload(container(ready=False))], seconds=20),
    Case("slow-readiness", [workload(container(f"sleep 40; {SERVE}"))]),
    Case("slow-daemon", [workload(container(f"sleep 20; {SERVE}"), kind="DaemonSet")]),
    Case("startup-probe", [workload(container(f"sleep 30; {SERVE}", startupProbe=probe(failureThreshold=90)))]),
    Case("slow-post-start", [workload(container(lifecycle={"postStart": {"exec": {"command": ["sleep", "25"]}}}))]),
    Case(
        "slow-sidecar",
        [
            workload(
                initContainers=[
                    sidecar(
                        "sleep 20; exec httpd -f -p 8081",
                        startupProbe=probe(tcpSocket={"port": 8081}, failureThreshold=90),
                    )
                ]
            )
        ],
    ),
    Case("numeric-user", [workload(container(image="numbered:1"), securityContext={"runAsNonRoot": True})], seconds=10),
    Case("two-crashes", [workload(container(fails_first(2), ready=False))]),
    Case("two-crashes-of-a-set", [workload(container(fails_first(2)), kind="StatefulSet")], helm=3),
    Case("init-third-try", [workload(container(f"sleep 15; {SERVE}"), initContainers=[step(fails_first(2, "true"))])]),
    Case("hook-third-try", [job(step(fails_first(2, "true")), hook="pre-install"), workload()], seconds=60),
    Case("init-awaits-database", [*DATABASE, workload(initContainers=[step(NEEDS_DATABASE)])], seconds=100),
    Case("app-awaits-database", [*DATABASE, workload(container(f"{NEEDS_DATABASE}; {SERVE}"))], seconds=100),
    Case(
        "app-awaits-job",
        [job(step(f"sleep 50; touch {SHARED}/up")), workload(container(f"{NEEDS_DATABASE}; {SERVE}"))],
        seconds=100,
    ),
    Case(
        "app-awaits-proxy",
        [
            workload(
                container(f"{NEEDS_DATABASE}; {SERVE}"),
                step(
                    f"sleep 50; touch {SHARED}/up; exec httpd -f -p 8081",
                    "proxy",
                    startupProbe=probe(tcpSocket={"port": 8081}, failureThreshold=90),
                ),
            )
        ],
        seconds=100,
    ),
    Case(
        "old-restarts",
        [VETERAN, workload(container(f"rm {SHARED}/ok; sleep 20; touch {SHARED}/ok; {SERVE}"), name="other")],
        before=[VETERAN],
        seconds=90,
    ),
    Case(
        "harmless-warning",
        [workload(initContainers=[step("sleep 135")], imagePullSecrets=[{"name": "unused"}])],
        seconds=150,
    ),
    Case(
        "late-secret", [workload(container(env=FROM_LOGIN))], later=(20, [LOGIN]), options=MISSING_AT_FIRST, seconds=50
    ),
    Case(
        "late-volume",
        [workload(container(volumeMounts=AT_LOGIN), initContainers=[step("sleep 125")], **MOUNTS_LOGIN)],
        later=(10, [LOGIN]),
        options=MISSING_AT_FIRST,
        seconds=155,
    ),
    Case("long-second-pull", [workload(container(image="FRONT/slow/NAMESPACE:1"))], options=UNCHECKED, seconds=100),
    Case("token-not-found", [workload(container(image="FRONT/lost/NAMESPACE:1"))], options=UNCHECKED),
    Case("old-pod-holds-port", on_port(2), before=on_port(1), seconds=100),
    Case("roll-on-a-full-node", in_slots(35), before=in_slots(0), seconds=150),
]
