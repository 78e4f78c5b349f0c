"""`make mutants`: mutmut on the code that decides deletions and verdicts, judged by the unit tests.

Arguments narrow it to the files whose path holds one of them. Each survivor is printed.
"""

import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.checkout import ROOT

GOAL = 0.9
UTILS = Path("ansible_collections/nodeready/aws/plugins/module_utils")
FILES = (
    # What is deleted.
    *("_core/writes.py", "_role/plan.py", "_release/cascade.py", "_release/removals.py", "_orphans/ownership.py"),
    *("_nodegroup/replace/evictable.py", "_nodegroup/replace/moves.py"),
    *("_release/differences.py", "_release/schemas.py"),
    # Whether a cluster, a group or a release is green.
    *("_core/report.py", "_health/pod_faults.py", "_health/verified.py", "_chart/checks/progress.py"),
    "_nodegroup/watch/verdict.py",
)
# Changes to the letters of a text are left out: nearly all of them reword a message, which no code reads.
_SETTINGS = """
[tool.mutmut]
source_paths = ["ansible_collections"]
only_mutate = {files}
also_copy = ["tests", "docs"]
pytest_add_cli_args_test_selection = {tests}
disable_mutation_types = ["string.wrap", "string.lower", "string.upper"]
"""
# mutmut records pytest's exit code, or the signal that ended a mutant which hung.
_SURVIVED = (0, 5, 33)


def main():
    files = [each for each in FILES if not sys.argv[1:] or any(part in each for part in sys.argv[1:])]
    # Each file is held to its own tests, less the one that reads the source as text.
    tests = [f"tests/unit/{Path(each[1:]).with_name(f'test_{Path(each).name}')}" for each in files]
    tests += ["-k", "not every_destructive_call_of_the_source"]
    with tempfile.TemporaryDirectory(prefix="nodeready-mutants-") as name:
        folder, sources = Path(name), shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / "plugins", folder / UTILS.parent, ignore=sources)
        for part in ("tests", "docs"):
            shutil.copytree(ROOT / part, folder / part, ignore=sources)
        settings = _SETTINGS.format(files=json.dumps([str(UTILS / each) for each in files]), tests=json.dumps(tests))
        (folder / "pyproject.toml").write_text(settings)
        mutmut = functools.partial(subprocess.run, cwd=folder, env={**os.environ, "PYTHONPATH": ""}, text=True)
        if (ran := mutmut(["mutmut", "run"], capture_output=True)).returncode:
            sys.exit(ran.stdout[-5000:] + ran.stderr)
        results = {
            each: json.loads((folder / "mutants" / UTILS / f"{each}.meta").read_text())["exit_code_by_key"]
            for each in files
        }
        survivors = {each: [key for key, code in codes.items() if code in _SURVIVED] for each, codes in results.items()}
        show = "import sys, mutmut.__main__ as m\nfor key in sys.argv[1:]: m.show.callback(key)"
        mutmut([sys.executable, "-c", show, *(key for keys in survivors.values() for key in keys)])
    for each, codes in results.items():
        print(f"{each}: {len(codes) - len(survivors[each])} of {len(codes)}")
    total, left = sum(map(len, results.values())), sum(map(len, survivors.values()))
    print(f"Killed {total - left} of {total}, {1 - left / total:.1%}. The goal is {GOAL:.0%}.")
    return int(1 - left / total < GOAL)


if __name__ == "__main__":
    sys.exit(main())
