"""One chart on one cluster with one helm: rendering it, asking the gate, and installing it."""

import json
import shlex
import sys

from tests.sandbox.kube.control_plane import HELM_PROGRAMS
from tests.sandbox.processes import find_program
from tests.support.modules import run_module

from . import post_renderer, watch

_HELM_TIMEOUT = "5m"  # Helm's default. It is reached only if the cluster never stands still.


class StepError(Exception):
    """A step could not be brought to where the gate and helm are compared."""


class Release:
    """`folder` is for its files. A `change` is one of the post-renderer's."""

    def __init__(self, cluster, chart, helm_version, folder):
        self.cluster, self.chart, self._version = cluster, chart, helm_version
        self._plugins = folder / "plugins"
        self._env = {"HELM_PLUGINS": str(self._plugins)}
        self._values = folder / f"{chart.name}.json"
        self._values.write_text(json.dumps(chart.values))

    def _arguments(self, change):
        arguments = [self.chart.name, self.chart.path, "--namespace", self.chart.namespace, "--values", self._values]
        return [*map(str, arguments), *(["--post-renderer", self._post_renderer(change)] if change else [])]

    def _post_renderer(self, change):
        """Helm 3 takes a program, and Helm 4 the name of a plugin."""
        folder = self._plugins / change if self._version == 4 else self._plugins.with_name(change)
        program = folder / "render"
        if not program.exists():
            folder.mkdir(parents=True)
            program.write_text(
                f"#!/bin/sh\nexec {shlex.join([sys.executable, '-P', post_renderer.__file__, change])}\n"
            )
            program.chmod(0o755)
            plugin = {"apiVersion": "v1", "type": "postrenderer/v1", "name": change, "version": "1.0.0"}
            runtime = {"platformCommand": [{"command": "${HELM_PLUGIN_DIR}/render"}]}
            (folder / "plugin.yaml").write_text(
                json.dumps({**plugin, "runtime": "subprocess", "runtimeConfig": runtime})
            )
        return change if self._version == 4 else str(program)

    def _has_revision(self):
        selector = f"owner=helm,name={self.chart.name}"
        return bool(self.cluster.kube.list("Secret", self.chart.namespace, labelSelector=selector, limit=1))

    def render(self, change=None):
        kube = self.cluster.kube
        flags = [
            "--include-crds",
            f"--kube-version={kube.get('/version')['gitVersion']}",
            f"--api-versions={','.join(kube.api_versions())}",
            f"--is-upgrade={self._has_revision()}",
            *self.chart.template_args,
        ]
        # A chart that keeps its passwords with `lookup` renders an upgrade only against the server.
        for lookup in ([], ["--dry-run=server"]):
            arguments = [*self._arguments(change), *flags, *lookup]
            done = self.cluster.helm("template", *arguments, version=self._version, env=self._env)
            if not done.returncode:
                return done.stdout
        raise StepError(f"helm template failed: {done.stderr.strip()}")

    def gate(self, manifests, timeout):
        return run_module(
            "eks_cluster_ready",
            cluster_name=self.cluster.name,
            manifests=manifests,
            namespace=self.chart.namespace,
            release_name=self.chart.name,
            helm_version=self._version,
            wait_timeout=timeout,
        )

    def converge(self):
        """Return what eks_release makes of it, once the cluster stands still."""
        result = run_module(
            "eks_release",
            cluster_name=self.cluster.name,
            name=self.chart.name,
            namespace=self.chart.namespace,
            create_namespace=True,
            chart_ref=str(self.chart.path),
            values_files=[str(self._values)],
            binary_path=HELM_PROGRAMS[self._version],
            check_images=False,
            settle=0,
            wait_timeout=120,
        )
        watch.settle(self.cluster)
        return result

    def meddle(self):
        """Give a Deployment another image and delete a Service, as a person would. Return whether there was either."""

        def own(kind):
            listed = self.cluster.kube.list(kind, self.chart.namespace)
            named = (x["metadata"] for x in listed)
            return [
                x["name"] for x in named if x.get("annotations", {}).get("meta.helm.sh/release-name") == self.chart.name
            ][:1]

        commands = [["set", "image", f"deployment/{name}", "*=other:1"] for name in own("Deployment")]
        commands += [["delete", "service", name, "--wait"] for name in own("Service")]
        for command in commands:
            self.cluster.kubectl("-n", self.chart.namespace, *command, check=True)
        return bool(commands)

    def install(self, change=None):
        """Install or upgrade, and return the Outcome."""
        flags = ["--create-namespace", "--wait", f"--timeout={_HELM_TIMEOUT}", "--debug"]
        command = [find_program(HELM_PROGRAMS[self._version]), "upgrade", "--install", *self._arguments(change), *flags]
        outcome = watch.run(self.cluster, command, self.cluster.plane.client_environment(env=self._env))
        watch.settle(self.cluster)
        return outcome
