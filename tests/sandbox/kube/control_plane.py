"""Real etcd, kube-apiserver, kube-controller-manager and kube-scheduler on loopback."""

import contextlib
import json
import secrets
import shutil
import subprocess
import time

from ..loopback import HOST, Handler, Server, clean_environment, free_port
from ..processes import PortTaken, Workspace, find_program
from .certificates import Authority, key_pem, new_key
from .client import Kube
from .egress import EgressProxy, Tunnel
from .etcd import MAX_OPERATIONS, Etcd

SERVICE_CIDR = "172.20.0.0/16"
HELM_PROGRAMS = {3: "helm3", 4: "helm"}
_BUILT_IN_NAMESPACES = 4
_SIGN_OF_LIFE = "/registry/serviceaccounts/kube-node-lease/default"  # The controller manager makes it again.
_CLIENT_FLAGS = ["--secure-port=0", "--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=2000"]


class _TokenReview(Handler):
    def serve(self, body):
        review = json.loads(body)
        user = self.server.owner.identify(review["spec"]["token"])
        review["status"] = {"authenticated": True, "user": user} if user else {"authenticated": False}
        self.reply(200, review)


def _retry_ports(start):
    for _ in range(4):
        with contextlib.suppress(PortTaken):
            return start()
    return start()


class ControlPlane:
    """A context manager. `kube` is an admin client and `kubeconfig` the path of an admin kubeconfig."""

    def __init__(
        self,
        *,
        controller_manager=True,
        scheduler=True,
        apiserver_flags=(),
        controller_manager_flags=(),
        scheduler_flags=(),
    ):
        self._wanted = {"kube-controller-manager": controller_manager, "kube-scheduler": scheduler}
        self._apiserver_flags = list(apiserver_flags)
        self._controller_manager_flags = list(controller_manager_flags)
        self._scheduler_flags = list(scheduler_flags)
        self._cleanup = contextlib.ExitStack()
        self._users = {}
        self.programs = {}
        self.authenticator = None  # Maps a bearer token to a Kubernetes UserInfo, or to None.

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        for name in ("etcd", "kube-apiserver", *(name for name, wanted in self._wanted.items() if wanted)):
            find_program(name)
        try:
            self._prepare()
            _retry_ports(self._start_etcd)
            _retry_ports(self._start_apiserver)
            self.kubeconfig = self.write_kubeconfig(self.url, self.kube.token)
            self._start_controllers()
            self._wait_for_defaults()
            self.etcd.remember_pristine()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        self._cleanup.close()

    def _own(self, resource):
        self._cleanup.callback(resource.close)
        return resource

    def _prepare(self):
        self._workspace = self._own(Workspace())
        self.directory = self._workspace.directory
        self.authority = Authority("kubernetes")
        self.egress = self._own(EgressProxy(self.directory))
        # Each component goes by its real name, which a webhook's match conditions can see.
        users = ("sandbox-admin", "system:kube-controller-manager", "system:kube-scheduler", "system:node:simulated")
        self._tokens = {user: secrets.token_hex(16) for user in users}
        write = self._workspace.write
        self.ca_file = write("ca.crt", self.authority.pem)
        write("serving.pem", self.authority.issue(HOST))
        write("accounts.key", key_pem(new_key()))
        write("tokens.csv", "".join(f"{token},{user},{user},system:masters\n" for user, token in self._tokens.items()))
        write("egress.json", json.dumps(self.egress.configuration))
        self._token_webhook = self.write_kubeconfig(self._own(Server(_TokenReview, self)).url, "unused")

    def _run(self, name, arguments):
        self.programs[name] = self._workspace.start(name, arguments)
        return self.programs[name]

    def _start_etcd(self):
        self._etcd_url, peer = f"http://{HOST}:{free_port()}", f"http://{HOST}:{free_port()}"
        self.etcd = self._own(Etcd(self._etcd_url))
        flags = [
            f"--data-dir=etcd-{secrets.token_hex(4)}",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            f"--max-txn-ops={MAX_OPERATIONS}",
            "--max-request-bytes=33554432",
            "--unsafe-no-fsync",
        ]
        self._run("etcd", flags).wait_healthy(self.etcd.healthy)

    def _start_apiserver(self):
        self._port = free_port()
        self.url = f"https://{HOST}:{self._port}"
        self.kube, self.kubelet_kube = (
            self._own(Kube(self.url, self.authority.client_context(), self._tokens[user]))
            for user in ("sandbox-admin", "system:node:simulated")
        )
        self._run_apiserver()

    def _run_apiserver(self):
        flags = [
            f"--etcd-servers={self._etcd_url}",
            f"--bind-address={HOST}",
            f"--advertise-address={HOST}",
            f"--secure-port={self._port}",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=serving.pem",
            "--tls-private-key-file=serving.pem",
            "--token-auth-file=tokens.csv",
            f"--authentication-token-webhook-config-file={self._token_webhook}",
            "--authentication-token-webhook-version=v1",
            "--authentication-token-webhook-cache-ttl=0s",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            f"--service-cluster-ip-range={SERVICE_CIDR}",
            "--egress-selector-config-file=egress.json",
            "--enable-aggregator-routing",
            "--allow-privileged",
            "--profiling=false",
        ]
        self._run("kube-apiserver", flags + self._apiserver_flags).wait_healthy(self.kube.healthy)

    def _start_controllers(self):
        def run(name, flags):
            kubeconfig = self.write_kubeconfig(self.url, self._tokens[f"system:{name}"])
            self._run(name, [f"--kubeconfig={kubeconfig}", *_CLIENT_FLAGS, *flags])

        if self._wanted["kube-controller-manager"]:
            flags = [
                "--root-ca-file=ca.crt",
                "--service-account-private-key-file=accounts.key",
                f"--flex-volume-plugin-dir={self.directory / 'flex'}",
                "--node-monitor-grace-period=8760h",  # Simulated nodes send no heartbeats.
                "--node-startup-grace-period=8760h",
                "--node-monitor-period=1s",
                "--node-eviction-rate=0",
                "--pvclaimbinder-sync-period=1s",
                "--resource-quota-sync-period=2s",  # A quota is charged for a creation that then fails, until this.
            ]
            run("kube-controller-manager", flags + self._controller_manager_flags)
        if self._wanted["kube-scheduler"]:
            run("kube-scheduler", self._scheduler_flags)

    def _wait_for_defaults(self):
        def defaults_made():
            accounts = self.kube.list("ServiceAccount", fieldSelector="metadata.name=default")
            roots = self.kube.list("ConfigMap", fieldSelector="metadata.name=kube-root-ca.crt")
            if not len(accounts) == len(roots) == _BUILT_IN_NAMESPACES:
                return False
            return any("pods" in rule["resources"] for rule in self.kube.get("ClusterRole", "admin")["rules"] or [])

        if self._wanted["kube-controller-manager"]:
            self.programs["kube-controller-manager"].wait_healthy(defaults_made)
        self.programs["kube-apiserver"].wait_healthy(lambda: self.kube.find("Service", "kubernetes"))
        for program in self.programs.values():
            program.check_running()

    def restart_apiserver(self, downtime=0.0):
        """Kill the API server, and return once it serves again on the same port."""
        self.programs["kube-apiserver"].stop()
        time.sleep(downtime)
        self._run_apiserver()

    @contextlib.contextmanager
    def controllers_stopped(self):
        for name in self._wanted.keys() & self.programs.keys():
            self.programs[name].stop()
        try:
            yield
        finally:
            self._start_controllers()

    def wipe(self):
        """Return every object to its state just after the start, under a new controller manager and scheduler.

        Those keep caches, expectations and back-offs by name, and the next user of the plane has the same names.
        """
        for program in self.programs.values():
            program.check_running()
        self._users.clear()
        self.authenticator = None
        self.egress.route = Tunnel.refuse
        with self.controllers_stopped():
            self.etcd.restore_pristine()
            if self._wanted["kube-controller-manager"]:
                self.etcd.write({_SIGN_OF_LIFE: None})
        self._wait_for_defaults()
        # Both list the kinds that are now gone.
        shutil.rmtree(self.directory / "kube-cache", ignore_errors=True)
        self.kube.forget_kinds()

    def identify(self, token):
        authenticator = self.authenticator
        return self._users.get(token) or (authenticator(token) if authenticator else None)

    def token_for(self, user, groups=()):
        token = secrets.token_hex(16)
        self._users[token] = {"username": user, "groups": list(groups)}
        return token

    def kubeconfig_for(self, user, groups=()):
        """The path of a kubeconfig for a user who has only what RBAC grants."""
        return self.write_kubeconfig(self.url, self.token_for(user, groups))

    def write_kubeconfig(self, server, token):
        cluster = {"server": server, "certificate-authority-data": self.authority.bundle}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": {"token": token}}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
        }
        return self._workspace.write(f"kubeconfig-{secrets.token_hex(4)}", json.dumps(config))

    def client_environment(self, kubeconfig=None, env=None):
        """The environment in which helm and kubectl reach this control plane alone, and read no user's settings."""
        homes = {f"HELM_{kind}_HOME": str(self.directory / "helm") for kind in ("CACHE", "CONFIG", "DATA")}
        own = {"KUBECONFIG": str(kubeconfig or self.kubeconfig), "KUBECACHEDIR": str(self.directory / "kube-cache")}
        switches = {"AWS_EC2_METADATA_DISABLED": "true", "KUBERC": "off"}
        return {**clean_environment(), **switches, **homes, **own, **(env or {})}

    def helm(self, *arguments, version=4, **options):
        """Run the real Helm 3 or 4, as admin unless `kubeconfig` is given, and return the CompletedProcess."""
        return self._run_client(HELM_PROGRAMS[version], arguments, **options)

    def kubectl(self, *arguments, **options):
        """Like `helm`, for the real kubectl."""
        return self._run_client("kubectl", arguments, **options)

    def _run_client(self, name, arguments, *, kubeconfig=None, env=None, check=False, timeout=300, stdin=""):
        result = subprocess.run(
            [find_program(name), *map(str, arguments)],
            env=self.client_environment(kubeconfig, env),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        if check and result.returncode:
            raise AssertionError(f"{name} {' '.join(result.args[1:])} failed:\n{result.stderr}")
        return result
