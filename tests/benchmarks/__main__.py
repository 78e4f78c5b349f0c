"""`make bench`: prints the table of docs/maintainers/measurements.md. It measures; a missed goal does not fail it."""

import argparse
import os
import tempfile
from functools import partial
from importlib.metadata import version

from tests.sandbox import Sandbox

from . import doctor, gate, nodegroups, patching, releases, role
from .bench import Bench

CASES = {
    "unchanged": nodegroups.ten_unchanged,
    "role": role.unchanged,
    "from-a-name": role.from_a_name,
    "new": nodegroups.five_new,
    "patching": patching.ten_nodes,
    "kubernetes-delay": gate.kubernetes_delay,
    "aws-delay": nodegroups.aws_delay,
    "failure": nodegroups.failing_group,
    "releases": releases.ten,
    "hopeless": releases.hopeless,
    "crash": releases.crash_loop,
    "doctor": doctor.at_scale,
    "fleet": doctor.fleet,
    **{f"scale-{nodes}": partial(gate.at_scale, nodes=nodes) for nodes in gate.SIZES},
}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("--only", action="append", choices=CASES, help="run just this case; may be repeated")
    parser.add_argument("--quick", action="store_true", help="leave out the runs of a peer that take minutes")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="nodeready-bench-") as directory, Sandbox() as sandbox:
        bench = Bench(sandbox, directory, options.repeats, quick=options.quick)
        environment = sandbox.process_env()
        os.environ.clear()
        os.environ.update(environment)
        print(f"ansible-core {version('ansible-core')}, {bench.peer_versions()}, {os.cpu_count()} cores\n")
        print("| Work | Peer | nodeready.aws | Goal | Met |\n|---|---|---|---|---|", flush=True)
        for name in options.only or CASES:
            CASES[name](bench, sandbox.create_cluster("bench"))
            sandbox.check()
            sandbox.reset()


if __name__ == "__main__":
    main()
