"""The index leads to every built-in name, and some test calls each."""

import ast
import importlib
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import natron.builtin
from natron.sdk.registry import REGISTRIES

TESTS, BUILTIN = Path(__file__).parents[1], Path(natron.builtin.__file__).parent
_LISTED = "from natron.sdk.registry import REGISTRIES as R; print(*(f'{k}:{n}' for k in R for n in R[k].names()))"


def built_in(kind):
    plugins = {name: REGISTRIES[kind].find(name) for name in REGISTRIES[kind].names()}
    return {name: each for name, each in plugins.items() if each.implementation.__module__.startswith("natron.")}


def test_the_index_leads_to_every_name():
    through_index = subprocess.check_output([sys.executable, "-c", _LISTED], text=True).split()
    for module in pkgutil.walk_packages(natron.builtin.__path__, "natron.builtin."):
        importlib.import_module(module.name)
    assert {f"{kind}:{name}" for kind in REGISTRIES for name in built_in(kind)} == set(through_index)


@pytest.mark.parametrize("subject", sorted(path.parent.name for path in BUILTIN.glob("*/__init__.py")))
def test_a_subject_gives_what_it_offers(subject):
    package = importlib.import_module(f"natron.builtin.{subject}")
    for node in ast.walk(ast.parse(Path(package.__file__).read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith(package.__name__):
            home = importlib.import_module(node.module)
            assert all(getattr(package, each.name) is getattr(home, each.name) for each in node.names)


@pytest.mark.parametrize("kind", ["modules", "states", "runners"])
def test_every_name_is_in_a_test_or_says_why_not(kind):
    """`uncalled.tsv`, beside a subject's tests, gives a name and the reason why no test can call it."""
    files = [path for path in TESTS.rglob("*.py") if path.relative_to(TESTS).parts[0] != "by_hand"]
    named = {name for path in files for name in re.findall(r"(?=(\b[a-z]\w*\.\w+))", path.read_text())}
    excused = dict(line.split("\t") for path in TESTS.rglob("uncalled.tsv") for line in path.read_text().splitlines())
    plugins = built_in(kind)
    tried = {each.implementation for name, each in plugins.items() if name in named or excused.get(name)}
    assert [name for name, each in plugins.items() if each.implementation not in tried] == []
