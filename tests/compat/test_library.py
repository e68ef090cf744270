"""The stand-ins for Salt's library. `answers.py` records what Salt itself gives."""

import importlib
import re
from pathlib import Path

import pytest

from natron.compat.imports import salt_library
from natron.compat.provided import lacking, provided
from natron.testing import Sandbox
from tests.compat import answers


@pytest.fixture(scope="module")
def salt(tmp_path_factory):
    with salt_library(Sandbox(tmp_path_factory.mktemp("library")).context()):
        yield importlib.import_module("salt")


@pytest.mark.parametrize(("expression", "recorded"), answers.read(), ids=lambda text: text[:40])
def test_answers(salt, expression, recorded):
    assert answers.answer(expression, salt, opts={}) == recorded


def test_every_provided_name_exists(salt):
    for module, names in provided().items():
        assert [name for name in names if not hasattr(importlib.import_module(module), name)] == []
        assert not any(lacking(f"{module}.{name}") for name in names)


def test_files_and_the_cache(salt, tmp_path):
    with salt.utils.atomicfile.atomic_open(str(tmp_path / "a"), "w") as file:
        file.write("é")
        assert not (tmp_path / "a").exists()
    with salt.utils.files.fopen(tmp_path / "a") as file:
        assert file.read() == "é"
    cache = salt.cache.factory({})
    cache.store("a/b", "x/y", {"n": 1})
    assert (cache.list("a/b"), cache.fetch("a/b", "x/y")) == (["x/y"], {"n": 1})
    assert (cache.flush("a"), cache.fetch("a/b", "x/y")) == (True, {})


def test_a_context_has_the_members_that_the_manual_calls_public(sandbox):
    manual = (Path(__file__).parents[2] / "docs/how-to/plugins.md").read_text()
    rows = re.findall(r"^\| `(?:Read)?Context` \|(.*)", manual, re.MULTILINE)
    members = set(re.findall(r"`(\w+)`", "".join(rows)))
    assert {"query", "run"} <= members <= set(dir(sandbox.context()))
    assert "salt_library" not in dir(sandbox.context())
