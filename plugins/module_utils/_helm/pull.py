"""Has helm fetch a chart. Credentials in its address reach helm in private files, never on a command line."""

from __future__ import annotations

import base64
import json
import os
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from .._core.errors import InputError
from .._core.hosts import is_loopback
from .._core.secret_marks import has_credentials, split_login
from .._core.text import did_you_mean, sentence
from .program import Helm, HelmOutput
from .spec import ReleaseSpec

_REPOSITORY, _CHART, _ANY_VERSION = "private", "chart", "1.0.0"


def pull(helm: Helm, spec: ReleaseSpec, folder: Path) -> Path:
    """Return the chart's archive, fetched into a private folder. Raise InputError if it cannot be had."""
    ref, repository, destination = spec.chart_ref, spec.chart_repo_url, folder / "pulled"
    if repository.startswith("oci://"):
        ref, repository = f"{repository.rstrip('/')}/{ref}", ""
    destination.mkdir()
    flags = [f"--version={spec.chart_version}"] if spec.chart_version else []
    flags += transport_flags(spec)
    outcome = _run_pull(helm, ref, repository, flags, folder)
    # Helm uses the login of a repository that was added only if it is asked for by its name.
    if outcome.status and repository and (name := _added_as(helm, repository)):
        cache = f"--repository-cache={folder}"
        helm.run(["repo", "update", cache, "--", name])
        outcome = _run_pull(helm, f"{name}/{ref}", "", [*flags, cache], folder)
    if outcome.status and not repository and "://" not in ref and (beside := Path(ref).absolute().parent).is_dir():
        hint = did_you_mean(Path(ref).name, os.listdir(beside))
        raise InputError(
            f"chart_ref of release {spec.name} is {ref}, but there is no {Path(ref).absolute()}.{hint} "
            f"Nor can helm fetch it: {sentence(outcome.error)}"
        )
    if outcome.status:
        raise InputError(
            f"The chart {spec.chart_ref} of release {spec.name} cannot be fetched: {sentence(outcome.error)}"
        )
    return next(destination.iterdir())


def transport_flags(spec: ReleaseSpec) -> list[str]:
    """Return the flags that say how helm reaches a repository or a registry."""
    stated = {"--plain-http": spec.plain_http, "--insecure-skip-tls-verify": spec.insecure_skip_tls_verify}
    return [flag for flag, is_on in stated.items() if is_on]


def _added_as(helm: Helm, repository: str) -> str:
    """Return the name that `helm repo add` has given an address, or ''."""
    listed = helm.run(["repo", "list", "--output=json"])
    added = json.loads(listed.stdout or "[]") if not listed.status else []
    return next((each["name"] for each in added if each["url"].rstrip("/") == repository.rstrip("/")), "")


def _run_pull(helm: Helm, ref: str, repository: str, flags: list[str], folder: Path) -> HelmOutput:
    if ref.startswith("oci://"):
        ref, login = split_login(ref)
        flags = [*flags, *(_registry_login(folder, urlsplit(ref).netloc, login) if login else ())]
    elif has_credentials(repository):
        private = _private_repository(folder, repository)
        updated = helm.run(["repo", "update", *private])
        # Helm 3 ends well even so, and says why on its output.
        if updated.status or not (folder / f"{_REPOSITORY}-index.yaml").exists():
            return HelmOutput(
                1, "", updated.stdout.partition("):")[2].partition("Update Complete")[0] or updated.stderr
            )
        ref, flags = f"{_REPOSITORY}/{ref}", [*flags, *private]
    elif has_credentials(ref):
        entry = {"apiVersion": "v2", "name": _CHART, "version": _ANY_VERSION, "urls": [_escaped(ref)]}
        index = {"apiVersion": "v1", "entries": {_CHART: [entry]}}
        (folder / f"{_REPOSITORY}-index.yaml").write_text(json.dumps(index), "utf-8")
        unversioned = (each for each in flags if not each.startswith("--version="))
        ref, flags = f"{_REPOSITORY}/{_CHART}", [*unversioned, *_private_repository(folder, ref)]
    elif repository:
        flags = [*flags, f"--repo={repository}"]
    command = ["pull", f"--destination={folder / 'pulled'}", *flags]
    outcome = helm.run([*command, "--", ref])
    if outcome.status and ref.startswith("oci://") and is_loopback(urlsplit(ref).netloc):
        return helm.run([*command, "--plain-http", "--", ref])
    return outcome


def _private_repository(folder: Path, address: str) -> list[str]:
    """Write a list of one repository, and return the flags that make helm use it."""
    user, _colon, password = split_login(address)[1].partition(":")
    entry = {"name": _REPOSITORY, "url": _escaped(address), "username": unquote(user), "password": unquote(password)}
    file = folder / "repositories.yaml"
    file.write_text(json.dumps({"repositories": [entry]}), "utf-8")
    return [f"--repository-config={file}", f"--repository-cache={folder}"]


def _registry_login(folder: Path, host: str, login: str) -> list[str]:
    file = folder / "registry.json"
    file.write_text(
        json.dumps({"auths": {host: {"auth": base64.b64encode(unquote(login).encode()).decode()}}}), "utf-8"
    )
    return [f"--registry-config={file}"]


def _escaped(address: str) -> str:
    """Return the address with its login as Go reads it, whether or not the user has escaped it."""
    bare, login = split_login(address)
    return bare.replace("://", f"://{quote(unquote(login), safe=':')}@", 1) if login else address
