"""`natron extension`, with wheels built here and a package index that is a folder."""

import json
import os
import subprocess
import textwrap
import zipfile

import pytest

from tests.support.master import NATRON, PATIENCE

NATIVE = '''
from natron.sdk import Action, Context, Plan, ReadContext, Report, function, state

@function("lamp.double")
def double(ctx: Context, n: int) -> int:
    """Twice n."""
    return 2 * n

@state("lamp.lit")
def lit(ctx: ReadContext, name: str) -> Plan:
    return Plan(Action(lambda ctx: None, would=Report("Would light"), done=Report("Lit", {name: "on"})))
'''


@pytest.fixture
def publish(tmp_path):
    def build(name, version, files, entry_points="", requires=()):
        stem = f"{name.replace('-', '_')}-{version}"
        needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
        files = files | {
            f"{stem}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
            f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{stem}.dist-info/entry_points.txt": entry_points,
        }
        path = tmp_path / "index" / name / f"{stem}-py3-none-any.whl"
        path.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(path, "w") as wheel:
            for member, text in files.items():
                wheel.writestr(member, textwrap.dedent(text))
            wheel.writestr(f"{stem}.dist-info/RECORD", "".join(f"{member},,\n" for member in files))
        links = (f'<a href="{each.name}">{each.name}</a>' for each in path.parent.glob("*.whl"))
        (path.parent / "index.html").write_text(f"<!DOCTYPE html>{''.join(links)}")
        return str(path)

    return build


@pytest.fixture
def natron(sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)  # The machine's own may turn indexes off.

    def run(command, *arguments, fails=False):
        index = [f"--index-url={(tmp_path / 'index').as_uri()}"] if "install" in arguments else []
        argv = [NATRON, command, "-c", sandbox.config_dir, "--out=json", *index, *arguments]
        done = subprocess.run(argv, capture_output=True, text=True, timeout=PATIENCE)
        assert bool(done.returncode) == fails, done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr if fails else json.loads(done.stdout)

    return run


def test_a_salt_extension_is_installed_without_salt_upgraded_and_removed(natron, publish, sandbox):
    def release(version, *requires):
        module = f"""
            import salt.utils.stringutils, wick
            from saltext.lamp.utils import who
            __virtualname__ = "lamp"
            def __virtual__(): return __virtualname__
            def about(): return [salt.utils.stringutils.to_str(wick.WORD), who.minion(__opts__), {version}]
        """
        files = {"saltext/lamp/__init__.py": "", "saltext/lamp/modules/lamp_mod.py": module}
        files["saltext/lamp/utils/who.py"] = "def minion(opts): return opts['id']"
        entry_points = "[salt.loader]\nsaltext.lamp = saltext.lamp\n"
        publish("saltext-lamp", version, files, entry_points, ["salt>=3006", "wick", *requires])

    publish("wick", "1", {"wick.py": "WORD = b'bright'"})
    release("1")
    assert natron("extension", "install", "lamp") == {"saltext-lamp": {"version": "1", "modules": ["lamp_mod"]}}
    assert natron("call", "lamp.about") == {"local": ["bright", "sandbox", 1]}
    assert not [*sandbox.root.glob("var/**/salt"), *sandbox.root.glob("var/**/salt-*")]

    release("2", "absent-library")
    assert "absent-library" in natron("extension", "install", "lamp==2", fails=True)
    assert natron("extension", "list")["saltext-lamp"]["version"] == "1"
    release("3")
    natron("extension", "install", "saltext-lamp==3")
    assert natron("call", "lamp.about")["local"][-1] == 3

    assert natron("extension", "remove", "lamp") == {"saltext-lamp": "removed"}
    assert "not available" in natron("call", "lamp.about", fails=True)


def test_a_native_plugin_is_found_by_its_entry_points(natron, publish):
    entry_points = "[natron.modules]\nlamp = lamp_plugin\n[natron.states]\nlamp = lamp_plugin\n"
    natron("extension", "install", publish("lamp-plugin", "1", {"lamp_plugin.py": NATIVE}, entry_points, ["natron"]))
    assert natron("call", "lamp.double", "21") == {"local": 42}
    assert "'n' must be" in natron("call", "lamp.double", "many", fails=True)
    assert natron("call", "sys.list_functions", "lamp") == {"local": ["lamp.double"]}
    [result] = natron("call", "state.single", "lamp.lit", "hall")["local"].values()
    assert result["changes"] == {"hall": "on"}


def test_what_is_not_an_extension_is_refused(natron, publish):
    assert "is not an extension" in natron("extension", "install", publish("wick", "1", {"wick.py": ""}), fails=True)
    assert "is not a package name" in natron("extension", "install", "two words", fails=True)
    assert "is not installed" in natron("extension", "remove", "wick", fails=True)
    assert natron("extension", "list") == {}


def test_a_library_is_installed_for_ones_own_modules(natron, publish, sandbox):
    publish("wick", "1", {"wick.py": "WORD = 'bright'"})
    sandbox.write("states/_modules/mine.py", "import wick\ndef word(): return wick.WORD")
    sandbox.call("saltutil.sync_all")
    assert "natron extension install --with" in natron("call", "mine.word", fails=True)
    assert natron("extension", "install", "--with", "wick") == {"wick": {"version": "1"}}
    assert natron("call", "mine.word") == {"local": "bright"}
    assert "is not a library" in natron("extension", "install", "--with", "salt", fails=True)
    assert natron("extension", "remove", "wick") == {"wick": "removed"}
