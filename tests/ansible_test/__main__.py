"""Runs ansible-test on a copy of the checkout, as it needs a real ansible_collections/nodeready/aws directory."""

import argparse
import json
import os
import signal
import sys
import tempfile
from pathlib import Path

from ..support.checkout import copy_checkout
from .running import ansible_test
from .sanity import sanity

_PROXY_VARIABLES = {"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"}


def units(collection):
    return ansible_test(collection, "units", "--num-workers", "2", proof=r"\d+ passed")


def integration(collection):
    """Runs on whichever account the environment leads to."""
    subnets = os.environ.get("NODEREADY_SUBNETS", "").replace(",", " ").split()
    if len(subnets) < 2:
        sys.exit("Name subnets in at least two zones: make integration-aws SUBNETS=subnet-a,subnet-b")
    # ansible-test drops the environment, so it travels in a file, inside a directory that only its owner can read.
    account = {
        name: value for name, value in os.environ.items() if name.startswith("AWS_") or name.upper() in _PROXY_VARIABLES
    }
    config = collection / "tests" / "integration" / "integration_config.yml"
    config.write_text(json.dumps({"aws_environment": account, "subnets": subnets}))
    return ansible_test(collection, "integration", proof=r"PLAY RECAP")


def main():
    commands = {command.__name__: command for command in (sanity, units, integration)}
    parser = argparse.ArgumentParser(prog="python -m tests.ansible_test", description=__doc__)
    parser.add_argument("command", choices=commands)
    command = commands[parser.parse_args().command]
    signal.signal(signal.SIGTERM, lambda received, _frame: sys.exit(128 + received))
    with tempfile.TemporaryDirectory(prefix="nodeready-") as directory:
        collection = copy_checkout(Path(directory).resolve() / "ansible_collections" / "nodeready" / "aws")
        return 0 if command(collection) else 1


if __name__ == "__main__":
    sys.exit(main())
