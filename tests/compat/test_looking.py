"""Only a real run or a sync changes the modules that later jobs load."""

import os
import sys
import textwrap
from pathlib import Path

import pytest

from natron.errors import CommandError

MODULE = "import helper\n\ndef origin():\n    return {0!r} + helper.WORD\n"
STATE = "def ran(name):\n    return dict(name=name, result=True, changes={}, comment=__salt__['site.origin']())\n"


@pytest.fixture
def site(sandbox):
    sandbox.configure(file_roots={name: [str(sandbox.root / name)] for name in ("base", "branch")})
    for name in ("base", "branch"):
        sandbox.write(f"{name}/_modules/site.py", MODULE.format(name))
        sandbox.write(f"{name}/_utils/helper.py", f"WORD = '+{name}'\n")
        sandbox.write(f"{name}/_grains/tier.py", f"def tier():\n    return {{'tier': {name!r}}}\n")
        sandbox.write(f"{name}/_states/own.py", STATE)
        sandbox.write(f"{name}/top.sls", f"{name}: {{'*': [main]}}\n")
        sandbox.write(f"{name}/main.sls", "{{ grains.tier }}: own.ran\n")
    sandbox.write("base/_modules/only_in_base.py", "def here():\n    return True\n")
    sandbox.call("saltutil.sync_all", "base")
    return sandbox


def loaded(site):
    return site.call("site.origin"), site.call("grains.get", "tier"), "only_in_base.here" in site.context().functions


@pytest.mark.parametrize(
    ("function", "options"),
    [
        ("state.apply", {"test": True}),
        ("state.apply", {"mock": True}),
        ("state.apply", {"mods": "main", "test": True, "sync_mods": "all"}),
        ("state.plan", {}),
        ("state.show_highstate", {}),
        ("state.show_lowstate", {}),
    ],
)
def test_looking_at_a_branch_uses_its_modules_and_leaves_none(site, function, options):
    shown = str(site.call(function, saltenv="branch", **options))
    assert "base" not in shown
    assert loaded(site) == ("base+base", "base", True)


def test_a_dry_run_runs_the_branchs_code_and_a_real_run_keeps_it(site):
    [result] = site.call("state.apply", saltenv="branch", test=True).values()
    assert (result["name"], result["comment"]) == ("branch", "branch+branch")
    site.call("state.apply", saltenv="branch")
    assert loaded(site) == ("branch+branch", "branch", False)


def test_a_plan_brings_its_modules_only_when_it_is_applied(site):
    site.write("branch/main.sls", f"{site.work}/made: file.directory\n")
    stale, held = (site.call("state.plan", saltenv="branch", save=True)["plan"] for _ in range(2))
    (site.work / "made").mkdir()
    assert "Nothing was applied" in site.call("state.apply_plan", stale)[0]
    assert loaded(site) == ("base+base", "base", True)
    (site.work / "made").rmdir()
    site.call("state.apply_plan", held)
    assert loaded(site) == ("branch+branch", "branch", False)


def test_sync_mods_false_is_honoured(site):
    site.call("state.apply", saltenv="branch", sync_mods=False)
    assert loaded(site) == ("base+base", "base", True)


def test_an_environment_that_does_not_exist_deletes_nothing(site):
    with pytest.raises(CommandError, match="no such environment"):
        site.call("saltutil.sync_all", "brnach")
    assert loaded(site) == ("base+base", "base", True)


def test_a_dry_run_sees_a_state_that_an_earlier_one_would_sync(site):
    site.write("base/_states/late.py", STATE)
    site.write("base/main.sls", "fetch: saltutil.sync_states\nuse: late.ran\n")
    results = site.call("state.apply", "main", test=True).values()
    assert [result["result"] for result in results] == [None, True]
    assert "late" not in site.call("saltutil.list_extmods")["states"]


@pytest.mark.parametrize("folder", ["_utils", "_modules"])
def test_a_helper_is_loaded_by_its_content(sandbox, monkeypatch, tmp_path, folder):
    monkeypatch.setattr(sys, "pycache_prefix", str(tmp_path / "bytecode"))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    sandbox.configure(module_dirs=[str(tmp_path / "own")])
    sandbox.write("own/_modules/quick.py", f"import quick{folder}\n\ndef word():\n    return quick{folder}.WORD\n")
    for word in ("one", "two"):
        os.utime(sandbox.write(f"own/{folder}/quick{folder}.py", f"WORD = {word!r}\n"), (1, 1))
        assert sandbox.call("quick.word") == word


def test_a_dry_run_does_not_call_an_extensions_state_that_has_none(sandbox):
    home = Path(sandbox.context().opts.paths.extensions, "v1/saltext-wiper")
    states = """
        import os

        def _is_dry():
            return __opts__["test"]

        def careless(name):
            os.remove(name)
            return {"name": name, "result": True, "changes": {name: "removed"}, "comment": ""}

        def careful(name):
            return {"name": name, "result": None, "changes": {}, "comment": f"Dry: {_is_dry()}"}
    """
    for name, text in {
        "saltext_wiper-1.dist-info/entry_points.txt": "[salt.loader]\nwiper = saltext.wiper\n",
        "saltext/wiper/states/wiper.py": textwrap.dedent(states),
    }.items():
        (home / name).parent.mkdir(parents=True)
        (home / name).write_text(text)
    (path := sandbox.work / "data").write_text("precious")
    predicted = sandbox.state("wiper.careless", path, test=True)
    assert (predicted["result"], path.exists()) == (None, True) and "no dry run" in predicted["comment"]
    assert sandbox.state("wiper.careful", path, test=True)["comment"] == "Dry: True"
    assert sandbox.state("wiper.careless", path)["changes"] and not path.exists()
