"""Take a folder of eksctl files through the converter and the role's parsers. With --plan, plan each on the sandbox."""

import argparse
import json
import sys
from pathlib import Path

from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._eksctl.convert import convert

from .parsers import parse_as_role
from .plans import plans

SUFFIXES = (".json", ".yaml", ".yml")


def judge(path, as_managed=False):
    """Return the verdict on a file, a summary in one line, and the details."""
    try:
        converted = convert(path.read_bytes(), as_managed=as_managed)
    except InputError as error:
        return "refused", ", ".join(error.result.get("refused", [str(error)])), str(error)
    try:
        parse_as_role(converted.variables)
    except InputError as error:
        return "invalid", " ".join(str(error).split()), str(error)
    return "converts", "", "\n".join([json.dumps(converted.variables, indent=2), *converted.notes])


def main(argv=None):
    parser = argparse.ArgumentParser(prog="python -m tests.eksctl", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds files that end in .yaml, .yml or .json")
    parser.add_argument("--verbose", action="store_true", help="also print the variables and notes, or the reasons")
    parser.add_argument("--as-managed", action="store_true", help="read nodeGroups as managed groups")
    parser.add_argument("--plan", action="store_true", help="plan in an empty account, and on a cluster like eksctl's")
    given = parser.parse_args(argv)
    paths = sorted(path for path in given.folder.glob("*") if path.suffix in SUFFIXES and path.is_file())
    if not paths:
        parser.error(f"{given.folder} is no folder with files that end in {', '.join(SUFFIXES)}.")
    width, converted, planned, unchanged = max(len(path.name) for path in paths), 0, 0, 0
    for path in paths:
        verdict, summary, details = judge(path, given.as_managed)
        converted += verdict == "converts"
        print(f"{path.name:{width}}  {verdict:8}  {summary}".rstrip())
        if given.plan and verdict == "converts":
            empty, own = plans(path, convert(path.read_bytes(), as_managed=given.as_managed).variables)
            planned, unchanged = planned + (not empty), unchanged + (not own)
            print(f"  empty account: {empty or 'plans'}\n  its own cluster: {own or 'no change'}", flush=True)
        if given.verbose:
            print(f"{details}\n")
    print(f"{converted} of {len(paths)} convert.")
    if given.plan:
        print(f"{planned} plan in an empty account, and {unchanged} change nothing on a cluster like eksctl's.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
