"""The collection as users get it: built or cloned, and installed where the checkout cannot be seen."""

import os
import subprocess
import sys
import tarfile

import pytest
import yaml

from tests.sandbox import CHARTS
from tests.support.checkout import copy_checkout

CHECKOUT_VARIABLES = ("PYTHONPATH", "MYPYPATH", "ANSIBLE_COLLECTIONS_PATH")
SHIPPED = {"CHANGELOG.rst", "LICENSE", "README.md", "requirements.txt", "FILES.json", "MANIFEST.json"}
SHIPPED_FOLDERS = {"changelogs", "docs", "meta", "playbooks", "plugins", "roles"}
STRAYS = [
    ".ansible/collections/installed.py",
    ".env",
    "build/site/index.html",
    ".mypy_cache/cache.json",
    ".venv/pyvenv.cfg",
    "ansible.log",
    "kubeconfig",
    "nodeready-aws-0.0.1.tar.gz",
    "plugins/module_utils/__pycache__/_run.cpython-311.pyc",
    "plugins/modules/.eks_cluster.py.swp",
    "plugins/modules/eks_cluster.py.orig",
    "roles/eks/secret.env",
    "secret.env",
    "ssh.pem",
    "tests/integration/integration_config.yml",
    "tests/output/junit.xml",
    "venv/pyvenv.cfg",
]


def run(*command, cwd, **variables):
    environment = {name: value for name, value in os.environ.items() if name not in CHECKOUT_VARIABLES}
    environment.update(ANSIBLE_HOME=str(cwd / ".ansible"), **variables)
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, cwd=cwd, env=environment, text=True, **pipes)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository with the working tree committed, and stray files lying in it."""
    source = copy_checkout(tmp_path_factory.mktemp("source") / "repository")
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com")
    run(*git, "add", "--all", cwd=source, GIT_CONFIG_GLOBAL=os.devnull)
    run(*git, "commit", "--quiet", "--message", "Everything", cwd=source, GIT_CONFIG_GLOBAL=os.devnull)
    for stray in STRAYS:
        (source / stray).parent.mkdir(parents=True, exist_ok=True)
        (source / stray).write_text("stray")
    return source


@pytest.fixture(scope="module")
def tarball(source, tmp_path_factory):
    output = tmp_path_factory.mktemp("dist")
    run("ansible-galaxy", "collection", "build", source, cwd=output)
    [built] = output.glob("nodeready-aws-*.tar.gz")
    return built


def test_the_tarball_holds_the_product_and_nothing_else(source, tarball):
    with tarfile.open(tarball) as archive:
        files = {member.name for member in archive if not member.isdir()}
        metadata = yaml.safe_load(archive.extractfile("meta/execution-environment.yml"))
    tracked = run("git", "ls-files", cwd=source).splitlines()
    assert files == SHIPPED | {path for path in tracked if path.split("/")[0] in SHIPPED_FOLDERS and "/." not in path}
    assert metadata["dependencies"]["python"] in files


def test_galaxy_imports_the_tarball_without_a_warning(tarball, tmp_path):
    config = tmp_path / "importer.cfg"
    config.write_text(f"[galaxy-importer]\nOFFLINE_ANSIBLE_LINT = True\nANSIBLE_LOCAL_TMP = {tmp_path}\n")
    output = run(
        sys.executable, "-m", "galaxy_importer.main", tarball, cwd=tmp_path, GALAXY_IMPORTER_CONFIG=str(config)
    )
    assert "Importer processing completed successfully" in output
    assert "WARNING" not in output and "ERROR" not in output, output


def test_the_role_runs_from_the_tarball_and_from_git(source, tarball, sandbox, playbook, tmp_path):
    site = [{"import_playbook": "nodeready.aws.cluster"}]
    (tmp_path / "site.yml").write_text(yaml.safe_dump(site))
    kubeconfig = tmp_path / "kubeconfig"
    variables = {"eks_cluster_name": "ci", "eks_subnets": sandbox.subnets, "eks_kubeconfig": kubeconfig}

    def install_and_run(origin, folder, **more):
        run("ansible-galaxy", "collection", "install", "--offline", "-p", tmp_path / folder, origin, cwd=tmp_path)
        environment = {**dict.fromkeys(CHECKOUT_VARIABLES), "ANSIBLE_COLLECTIONS_PATH": tmp_path / folder}
        result = playbook(tmp_path / "site.yml", "-vv", vars={**variables, **more}, env=environment)
        assert result.rc == 0, result.output
        assert f"task path: {tmp_path / folder}/ansible_collections/nodeready/aws/roles/eks/" in result.output

    sandbox.timing.instant()
    install_and_run(tarball, "from tarball")
    sandbox.cluster("ci").helm(
        "install", "web", CHARTS / "web", "--wait", kubeconfig=kubeconfig, env=sandbox.env, check=True
    )
    install_and_run(f"git+file://{source}", "from git", eks_state="absent")
    assert sandbox.client("eks").list_clusters()["clusters"] == []
