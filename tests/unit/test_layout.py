"""The shape of the source: five levels, a stated purpose for all that is public, and tests that mirror it."""

import ast
import re
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]
UTILS = ROOT / "plugins" / "module_utils"
SOURCES = sorted(UTILS.rglob("*.py"))
# Any other folder is a resource, on level 4.
LEVELS = {
    "_core": 1,
    "_aws": 2,
    "_kube": 2,
    "_helm": 2,
    "_registry": 2,
    "_health": 3,
    "_scheduling": 3,
    "_iam": 3,
    "_eksctl": 5,
    "_doctor": 5,
    "_gate": 5,
    "_release": 5,
    "_role": 5,
}
# Its text is stored in users' kubeconfigs, and any edit would rewrite them all.
FROZEN = UTILS / "_kubeconfig" / "helper.py"


def imported_folders(path):
    package = path.relative_to(UTILS).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level > len(package):
            yield from [node.module.partition(".")[0]] if node.module else (alias.name for alias in node.names)
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            assert "ansible_collections" not in ast.unparse(node), path


def undocumented(body, overriding=False):
    for node in body:
        if isinstance(node, (ast.ClassDef, ast.FunctionDef)) and not node.name.startswith("_"):
            if not ast.get_docstring(node) and not overriding:
                yield node.name
            if isinstance(node, ast.ClassDef):
                # The base class says what the methods of a resource, or of a step of the role, do.
                is_resource = any(re.search("Resource|Step", ast.unparse(base)) for base in node.bases)
                yield from (f"{node.name}.{name}" for name in undocumented(node.body, is_resource))


def test_a_folder_imports_only_from_lower_levels():
    assert [path.name for path in UTILS.glob("*.py")] == []
    imports = {(path.relative_to(UTILS).parts[0], folder) for path in SOURCES for folder in imported_folders(path)}
    assert ("_role", "_cluster") in imports
    assert {(user, used) for user, used in imports if LEVELS.get(used, 4) >= LEVELS.get(user, 4)} == set()


@pytest.mark.parametrize("folder", sorted(path.name for path in UTILS.iterdir() if (path / "__init__.py").exists()))
def test_every_package_file_and_public_name_says_what_it_is_for(folder):
    missing = []
    for path in set((UTILS / folder).rglob("*.py")) - {FROZEN}:
        tree = ast.parse(path.read_text())
        names = [*([] if ast.get_docstring(tree) else ["the file"]), *undocumented(tree.body)]
        missing += [f"{path.relative_to(UTILS)}: {name}" for name in names]
    assert sorted(missing) == []


def test_each_unit_test_is_named_after_its_source():
    strays = []
    for path in Path(__file__).parent.glob("*/**/test_*.py"):
        folder, *rest = path.relative_to(Path(__file__).parent).parts
        source = UTILS.joinpath(f"_{folder}", *rest).with_name(path.name.removeprefix("test_"))
        strays += [] if source.exists() else ["/".join((folder, *rest))]
    assert sorted(strays) == []


def test_only_the_table_of_kinds_spells_kubernetes_paths():
    assert [path.name for path in SOURCES if re.search(r'"/apis?/', path.read_text())] == ["kinds.py"]


def test_every_module_has_the_action_plugin_and_is_in_the_action_group():
    modules, actions = (
        {path.stem for path in (ROOT / "plugins" / kind).glob("eks_*.py")} for kind in ("modules", "action")
    )
    assert (
        modules == actions == set(yaml.safe_load((ROOT / "meta" / "runtime.yml").read_text())["action_groups"]["eks"])
    )
