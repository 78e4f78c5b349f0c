"""Short ways to run eks_release, and to make charts for it."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from tests.sandbox import CHARTS
from tests.sandbox.kube.control_plane import HELM_PROGRAMS
from tests.support.modules import fails, succeeds

BOTH_HELMS = pytest.mark.parametrize("helm", [3, 4])
PASSWORD = """
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: {{ randAlphaNum 24 | quote }}, chosen: {{ .Values.chosen | default "none" | quote }}}
"""
HOOK = {
    "apiVersion": "batch/v1",
    "kind": "Job",
    "metadata": {"name": "migrate", "annotations": {"helm.sh/hook": "pre-install,pre-upgrade"}},
    "spec": {"template": {"spec": {"restartPolicy": "OnFailure", "containers": [{"name": "run", "image": "migrate"}]}}},
}


def definition(group="example.test", kind="Widget", scope="Namespaced", versions=("v1",), spec=None):
    """The last version is stored. `spec` is the schema of that field, or the names of its texts."""
    plural = kind.lower() + ("es" if kind.endswith("s") else "s")
    spec = {"properties": {name: {"type": "string"} for name in spec}} if isinstance(spec, tuple) else spec
    schema = {"type": "object", **({"properties": {"spec": {"type": "object", **spec}}} if spec else {})}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"plural": plural, "kind": kind},
            "versions": [
                {
                    "name": name,
                    "served": True,
                    "storage": name == versions[-1],
                    "schema": {"openAPIV3Schema": {**schema}},
                }
                for name in versions
            ],
        },
    }


DEFINITION = definition()
WIDGET = {"apiVersion": "example.test/v1", "kind": "Widget", "metadata": {"name": "own"}}


def hook(events, deleted_when="before-hook-creation", **spec):
    annotations = {"helm.sh/hook": events, "helm.sh/hook-delete-policy": deleted_when}
    return {**HOOK, "metadata": {"name": "migrate", "annotations": annotations}, "spec": {**HOOK["spec"], **spec}}


def written(path, files, base="web"):
    """A copy of one of the sandbox's charts, with more files. A file is text or an object."""
    shutil.copytree(CHARTS / base, path)
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return path


def packed(folder, name, files=None, version="1.0.0"):
    """The archive of such a chart."""
    chart = written(
        folder / name, {**(files or {}), "Chart.yaml": {"apiVersion": "v2", "name": name, "version": version}}
    )
    archive = Path(shutil.make_archive(str(chart), "gztar", folder, name))
    shutil.rmtree(chart)
    return archive.rename(folder / f"{name}-{version}.tgz")


def headings(result):
    """The object of each diff."""
    return [each["after_header"].rpartition(": ")[2] for each in result["diff"]]


class Releases:
    def __init__(self, cluster, folder):
        self.cluster, self.folder = cluster, folder

    def options(self, helm=4, **options):
        """The sandbox's images are in no registry, so they are not checked unless a test asks."""
        own = {"name": "app", "namespace": "default", "chart_ref": str(CHARTS / "web"), "check_images": False}
        own = {name: value for name, value in own.items() if name != "chart_ref" or "objects" not in options}
        target = {} if "kubeconfig" in options else {"cluster_name": self.cluster.name}
        return {**own, **target, "binary_path": HELM_PROGRAMS[helm], "wait_timeout": 120, **options}

    def succeeds(self, **options):
        return succeeds("eks_release", **self.options(**options))

    def fails(self, **options):
        return fails("eks_release", **self.options(**options))

    def refuses(self, **options):
        before = self.history()
        result = self.fails(**options)
        assert not result["changed"] and self.history() == before, result["msg"]
        return result

    def history(self, name="app", namespace="default"):
        """The status of each revision, as helm tells it."""
        listed = self.cluster.helm("history", name, "-n", namespace, "-o", "json")
        return [each["status"] for each in json.loads(listed.stdout or "[]")]

    def chart(self, files, base="web", **metadata):
        path = written(self.folder / f"chart-{len(list(self.folder.iterdir()))}", files, base)
        (path / "Chart.yaml").write_text(yaml.safe_dump(yaml.safe_load((path / "Chart.yaml").read_text()) | metadata))
        return str(path)

    def kubectl(self, *arguments):
        return self.cluster.kubectl(*arguments, check=True).stdout
