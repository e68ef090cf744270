import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from natron.engine.plans.dry_run import DryRun
from natron.engine.single import single_chunk
from natron.errors import NatronError
from natron.testing import Sandbox
from tests.support.master import NATRON


@pytest.fixture
def own(sandbox):
    """Writes one of the user's modules into the tree, and syncs."""

    def write(path, text):
        sandbox.write(f"states/{path}", text)
        return sandbox.call("saltutil.sync_all")

    return write


def test_a_module_has_salts_dunders(sandbox, own):
    sandbox.configure(grains={"role": "web"}, shop={"port": 80})
    sandbox.set_pillar({"tier": "front"})
    own("_utils/prices.py", "def double(n): return 2 * n")
    text = """
        import prices, salt.utils.json
        __virtualname__ = "store"
        __func_alias__ = {"list_": "list"}
        def __virtual__(): return __virtualname__
        def list_(n=1):
            "Lists things."
            __context__["seen"] = n
            return [__salt__["store.seen"](), __grains__["role"], __pillar__["tier"], __opts__["shop"]["port"],
                    __utils__["prices.double"](n), prices.double(3), __salt__.test.echo("hi"), __opts__["test"]]
        def seen(): return __context__["seen"]
        def everything(): return salt.utils.json.dumps(__pillar__), {"p": __pillar__}
        def fails(**kwargs):
            __context__["retcode"] = 3
            return kwargs["__pub_fun"]
    """
    assert own("_modules/shop.py", text)["modules"] == ["modules.shop"]
    assert sandbox.call("store.list", n=2) == [2, "web", "front", 80, 4, 6, "hi", False]
    assert sandbox.call("store.everything") == ('{"tier": "front"}', {"p": {"tier": "front"}})
    assert sandbox.run("store.fails")[:2] == ("store.fails", 3)
    assert "Lists things." in sandbox.call("sys.doc", "store.list")["store.list"]
    assert "loads under the name 'store'" in sandbox.run("shop.list").value


def test_an_edit_or_a_removal_holds_after_the_next_sync(sandbox, own):
    own("_utils/word.py", "WORD = 'a'")
    own("_modules/say.py", "import word\ndef it(): return word.WORD")
    assert sandbox.call("say.it") == "a"
    assert own("_utils/word.py", "WORD = 'b'")["utils"] == ["utils.word"]
    assert sandbox.call("say.it") == "b"
    (sandbox.root / "states/_modules/say.py").unlink()
    assert sandbox.call("saltutil.sync_modules") == ["modules.say"]
    assert sandbox.run("say.it").error


def test_a_package_and_a_file_saved_on_windows_load(sandbox, own):
    own("_modules/pack/inner.py", "VALUE = 1")
    own("_modules/pack/__init__.py", "from .inner import VALUE\ndef get(): return VALUE")
    own("_modules/dos.py", b"\xef\xbb\xbf__virtualname__ = 'saved'\r\ndef get():\r\n    return '\xc3\xa9'")
    assert (sandbox.call("pack.get"), sandbox.call("saved.get")) == (1, "é")


def test_a_module_may_wrap_a_built_in_one(sandbox, own):
    own("_modules/test.py", "import salt.modules.test\ndef echo(text): return salt.modules.test.echo(text).upper()")
    assert (sandbox.call("test.echo", "hi"), sandbox.call("test.ping")) == ("HI", True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#\ndef go(:", "salt://_modules/own.py:2: SyntaxError"),
        (
            "#\nimport salt.cloud; salt.cloud.start()",
            "salt://_modules/own.py:2: NotImplementedError: salt.cloud.start is not provided by Natron",
        ),
        ("import salt.utils.path\ndef go(): salt.utils.path.x()", "own.py:2: AttributeError: salt.utils.path.x is not"),
        ("def __virtual__(): return False, 'needs a widget'", "salt://_modules/own.py: needs a widget"),
        ("def go():\n    return 1 / 0", "salt://_modules/own.py:2: ZeroDivisionError"),
        ("import sys\ndef go(): sys.exit(0)", "salt://_modules/own.py:2: SystemExit"),
        ("def go(needed): pass", "needs the argument 'needed'"),
        ("def stay(): pass", "has only stay"),
    ],
)
def test_a_fault_names_its_file_and_spares_the_other_modules(sandbox, own, text, message):
    own("_modules/fine.py", "def go(): return 1")
    own("_modules/own.py", text)
    outcome = sandbox.run("own.go")
    assert outcome.retcode
    assert message in outcome.value
    assert "Traceback" not in outcome.value
    assert sandbox.call("fine.go") == 1


def test_natrons_errors_arrive_as_salts(sandbox, own):
    text = """
        from salt.exceptions import CommandExecutionError, SaltInvocationError
        KINDS = CommandExecutionError, SaltInvocationError, KeyError, ValueError
        def caught(function, *args):
            try:
                __salt__[function](*args)
            except KINDS as error:
                return [kind.__name__ for kind in KINDS if isinstance(error, kind)]
        def bad(): raise ValueError
    """
    own("_modules/own.py", text)
    assert sandbox.call("own.caught", "cmd.run_stdout", "true", "/no/such/folder") == ["CommandExecutionError"]
    assert sandbox.call("own.caught", "test.echo") == ["SaltInvocationError"]
    assert sandbox.call("own.caught", "no.such") == ["KeyError"]
    assert sandbox.call("own.caught", "own.bad") == ["ValueError"]


def test_jobs_in_one_process_keep_their_own_dunders(tmp_path):
    text = "import threading\nboth = threading.Barrier(2)\ndef who():\n    both.wait(60)\n    return __grains__['id']"
    minions = [Sandbox(tmp_path / name, id=name, module_dirs=[tmp_path / "a/own"]) for name in "ab"]
    minions[0].write("own/modules/meet.py", text)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda minion: minion.call("meet.who"), minions)) == ["a", "b"]


STATE = """
    def present(name, text="x"):
        result = __states__["file.managed"](name, contents=text)
        return {**result, "comment": [__low__["__id__"], __env__, str(__opts__["test"])]}
    def mod_watch(name, sfun=None, **kwargs):
        return {"name": name, "result": True, "changes": {"reloaded": sfun}, "comment": ""}
    def malformed(name):
        return True
    def extras(name, order=None, **kwargs):
        sys.modules[__salt__["test.ping"].__module__].__context__["shared"] = order
        return {"name": name, "result": True, "changes": kwargs, "comment": str(__context__["shared"])}
    import sys
"""


def test_a_state_previews_converges_and_watches(sandbox, own):
    own("_states/note.py", STATE)
    sls = "n: {note.present: [name: @WORK@/n]}"
    preview = sandbox.apply(sls, test=True)["n"]
    assert (preview["result"], preview["comment"], list(sandbox.work.iterdir())) == (None, "n\nbase\nTrue", [])
    assert sandbox.apply(sls)["n"]["changes"]
    assert (sandbox.work / "n").read_text() == "x\n"
    assert sandbox.apply(sls)["n"]["changes"] == {}
    watching = "c: test.succeed_with_changes\nn: {note.present: [name: @WORK@/n, watch: [c]]}"
    assert sandbox.apply(watching)["n"]["changes"] == {"reloaded": "present"}
    result = sandbox.state("note.malformed", "x")
    assert result["result"] is False
    assert "salt://_states/note.py:6: note.malformed returned bool" in result["comment"]


def test_a_state_that_calls_another_loses_no_argument(sandbox, own):
    own("_states/note.py", 'def present(name):\n    return __states__["test.nop"](name, "/tmp", 1)')
    result = sandbox.state("note.present", "true")
    assert result["result"] is False
    assert "test.nop takes at most 2 arguments, not 3" in result["comment"]


def test_a_state_gets_the_engines_keywords_only_by_name(sandbox, own):
    own("_states/note.py", STATE)
    result = sandbox.apply("a: test.nop\nn: {note.extras: [x: 1, order: 7, require: [a], onlyif: 'true']}")["n"]
    assert (result["changes"], result["comment"]) == ({"x": 1}, "7")


def test_a_highstate_syncs_grains_and_renderers_before_it_renders(sandbox):
    sandbox.write("states/_grains/rack.py", "def rack(grains): return {'rack': 'r-' + grains['id']}\ndef bad(): 1 / 0")
    sandbox.write(
        "states/_renderers/names.py",
        "def render(data, saltenv='base', sls='', **kwargs):\n"
        "    return {f'{sls}-{name}': {'test': ['nop']} for name in data.read().split()}",
    )
    sandbox.write("states/top.sls", "base: {'*': [a]}")
    sandbox.write("states/a.sls", "#!jinja|names\n{{ grains.rack }}")
    assert [result["__id__"] for result in sandbox.call("state.apply").values()] == ["a-r-sandbox"]


@pytest.mark.parametrize(
    ("setting", "folder"), [("extension_modules", "modules"), ("module_dirs", "modules"), ("module_dirs", "")]
)
def test_a_configured_folder_is_read_and_never_written(sandbox, own, setting, folder):
    kept = sandbox.write(f"ext/{folder}/kept.py", "def go(): return 1")
    sandbox.configure(**{setting: sandbox.root / "ext" if setting == "extension_modules" else [sandbox.root / "ext"]})
    own("_modules/synced.py", "def go(): return 2")
    assert (sandbox.call("kept.go"), sandbox.call("synced.go")) == (1, 2)
    assert [path for path in (sandbox.root / "ext").rglob("*") if path.is_file()] == [kept]


def test_lists_limit_what_is_synced_and_what_may_run(sandbox, own):
    sandbox.configure(extmod_blacklist={"modules": ["barred"]}, disable_modules=["off"])
    assert own("_modules/barred.py", "def go(): return 1")["modules"] == []
    own("_modules/off.py", "def go(): return 1")
    with pytest.raises(NatronError, match="disable_modules"):
        sandbox.call("off.go")


def test_salt_can_be_imported_only_by_users_modules(sandbox, own):
    own("_modules/own.py", "import logging, salt.version\ndef go():\n  logging.getLogger().trace('x')\n  return 1")
    done = subprocess.run([NATRON, "call", "-c", sandbox.config_dir, "own.go", "--out=json"], capture_output=True)
    assert json.loads(done.stdout) == {"local": 1}
    assert subprocess.run([sys.executable, "-c", "import natron.sdk, salt"], capture_output=True).returncode == 1


def test_python_sls_files_import_salts_library(sandbox):
    head = "#!py\nfrom salt.utils.dictupdate import merge\ndef run():\n    return "
    sandbox.write("pillar/top.sls", "base: {'*': [p]}")
    sandbox.write("pillar/p.sls", head + "merge({'a': 'x'}, {'b': 'y'})")
    sandbox.write("states/s.sls", head + "merge({}, {__pillar__['a'] + __pillar__['b']: 'test.nop'})")
    # In a process of its own, where no module has made the library importable.
    argv = [NATRON, "call", "-c", str(sandbox.config_dir), "--out=json", "state.apply", "s"]
    assert list(json.loads(subprocess.check_output(argv))["local"]) == ["test_|-xy_|-xy_|-nop"]


def test_a_state_that_gives_no_verdict_is_not_a_success(sandbox, own):
    own("_states/unsure.py", "def ran(name): return dict(name=name, result=None, changes={}, comment='')")
    assert sandbox.state("unsure.ran", "x")["result"] is None


def test_mod_watch_is_told_what_it_watches(sandbox, own):
    text = """
        def up(name, **kwargs): return dict(name=name, result=True, changes={}, comment="")
        def mod_watch(name, **kwargs):
            ids = [low["__id__"] for given in (kwargs, __low__) for low in given["__reqs__"]["watch"]]
            return dict(name=name, result=True, changes={"ids": ids}, comment="")
        def mod_beacon(name, **kwargs): raise NotImplementedError
    """
    own("_states/app.py", text)
    result = sandbox.apply("conf: test.succeed_with_changes\na: {app.up: [watch: [conf], beacon: true]}")["a"]
    assert result["changes"] == {"ids": ["conf", "conf"]}
    assert result["warnings"] == ["app.mod_beacon is not called. Use beacon.present."]


def test_the_grains_in_opts_are_a_real_dictionary(sandbox, own):
    own("_modules/facts.py", "import json\ndef dump(): return json.dumps(__opts__['grains'])")
    assert json.loads(sandbox.call("facts.dump"))["id"] == "sandbox"


def test_a_state_knows_its_user_and_its_run(sandbox, own):
    sandbox.configure(user="root")
    own("_states/who.py", "def am(name): return dict(result=True, changes={}, comment=[__user__, __instance_id__])")
    first, second = (each["comment"].split() for each in sandbox.apply("a: who.am\nb: who.am").values())
    assert first == second == ["root", first[1]]


@pytest.fixture
def delegating(own):
    """A state that reports its argument `parts` as its `sub_state_run`."""
    own("_states/ext.py", "def run(name, parts): return dict(result=True, changes={}, comment='', sub_state_run=parts)")


def part(name, **result):
    return {
        "result": True,
        "changes": {},
        "low": {"state": "play", "__id__": name, "name": name, "fun": "task"},
    } | result


@pytest.mark.usefixtures("delegating")
def test_sub_states_are_results_of_their_own_that_requisites_do_not_see(sandbox):
    parts = [part("x", changes={"a": 1}, duration=1.5), part("x", result=False, comment="no")]
    sandbox.write("states/main.sls", f"a: {{ext.run: [parts: {json.dumps(parts)}]}}\nb: {{test.nop: [require: [a]]}}")
    outcome = sandbox.run("state.apply", "main")
    assert [(tag, each["__run_num__"], each["result"], each["changes"]) for tag, each in outcome.value.items()] == [
        ("ext_|-a_|-a_|-run", 0, True, {}),
        ("play_|-x_|-x_|-task", 1, True, {"a": 1}),
        ("play_|-x_|-x'_|-task", 2, False, {}),
        ("test_|-b_|-b_|-nop", 3, True, {}),
    ]
    assert outcome.retcode == 2
    assert "sub_state_run" not in outcome.value["ext_|-a_|-a_|-run"]


@pytest.mark.usefixtures("delegating")
def test_sub_states_are_hidden_by_no_log_and_can_be_planned(sandbox):
    hidden = sandbox.call("state.single", "ext.run", "a", parts=[part("x", changes={"pin": "s3cret-pin"})], no_log=True)
    assert len(hidden) == 2
    assert "s3cret-pin" not in str(hidden)
    ctx = sandbox.context()
    rehearsal = DryRun(ctx, [single_chunk(ctx, "ext.run", "a", {"parts": [part("x", result=None)]})])
    assert list(rehearsal.fingerprints) == ["play_|-x_|-x_|-task"]


@pytest.mark.usefixtures("delegating")
@pytest.mark.parametrize("parts", ["x", ["x"], [part("x", low={})], [part("x", changes=1)], [{"low": {}}]])
def test_a_malformed_sub_state_fails_its_state(sandbox, parts):
    result = sandbox.state("ext.run", "a", parts=parts)
    assert (result["result"], "sub_state_run" in result["comment"]) == (False, True)


def test_a_run_says_why_a_grain_is_missing(sandbox):
    sandbox.write("states/_grains/site.py", "def role():\n    raise OSError('no inventory')\n")
    sandbox.call("saltutil.sync_grains")
    [warning] = sandbox.apply("{{ grains.get('role', 'none') }}: test.nop")["none"]["warnings"]
    assert "_grains/site.py:2" in warning and "no inventory" in warning


def test_a_renderer_that_does_not_load_says_why(sandbox):
    sandbox.write("states/_renderers/own.py", "import not_installed\n")
    sandbox.call("saltutil.sync_renderers")
    sandbox.write("states/main.sls", "#!own\n")
    assert "No module named 'not_installed'" in sandbox.call("state.apply", "main")[0]


def test_a_family_whose_tool_is_not_installed_is_not_in_salt(sandbox, monkeypatch):
    monkeypatch.setenv("PATH", str(sandbox.work))
    asked = "{{ ['mysql.query' in salt, salt.get('mysql.query') is not none, 'mysql' in salt.sys.list_modules()] }}"
    assert sandbox.call("slsutil.renderer", string=asked) == [False] * 3
    sandbox.write("work/mariadb", "").chmod(0o755)
    assert sandbox.call("slsutil.renderer", string=asked) == [True] * 3


def test_a_run_that_stops_says_why_a_grain_module_did_not_load(sandbox):
    sandbox.write("states/_grains/site.py", "import no_such_library\ndef role():\n    return {'role': 'web'}\n")
    sandbox.write("states/site.sls", "{{ grains['role'] }}: test.nop")
    sandbox.write("states/top.sls", "base: {'role:web': [match: grain, site]}")
    sandbox.call("saltutil.sync_grains")
    for arguments in ([], ["site"]):
        _, why = sandbox.call("state.apply", *arguments)
        assert "_grains/site.py:1: ModuleNotFoundError: No module named 'no_such_library'" in why
        assert "natron extension install --with" in why


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("import no_such_library", "mine.py:1: ModuleNotFoundError"),
        ("def __virtual__(): return False, 'no key'", "mine.py: no key"),
        (
            "def render(data, *args, **kwargs):\n    raise OSError('no key')",
            "mine.py:2: Rendering SLS 'base:site' failed: OSError: no key",
        ),
    ],
)
def test_a_run_says_why_a_renderer_failed(sandbox, own, text, why):
    own("_renderers/mine.py", text)
    sandbox.write("states/site.sls", "#!mine\nanything")
    assert why in sandbox.call("state.apply", "site")[0]


def test_a_module_imports_its_neighbour_with_a_dot(sandbox, own):
    own("_modules/node.py", "def name(): return __grains__['id']")
    own("_modules/search.py", "from . import node\nfrom .node import name\ndef config(): return [name(), node.name()]")
    assert sandbox.call("search.config") == ["sandbox", "sandbox"]
    own("_modules/node.py", "def name(): return 'edited'")
    assert sandbox.call("search.config") == ["edited", "edited"]


def test_the_imports_of_older_sites(sandbox, own):
    text = """
        import salt.utils
        import salt.modules.cmdmod
        from salt.ext import six
        from salt.ext.six.moves import range
        from salt.ext.six.moves.urllib.parse import urlparse

        __salt__ = {"cmd.run": salt.modules.cmdmod._run_quiet}

        def facts():
            said = __salt__["cmd.run"]("echo hi")
            return {"old": [said, salt.utils.is_windows(), six.PY2, list(range(1)), urlparse("a://b").netloc]}
    """
    own("_grains/old.py", text)
    assert sandbox.call("grains.get", "old") == ["hi", False, False, [0], "b"]


def test_the_file_client_the_pillar_and_the_renderers(sandbox, own):
    sandbox.set_pillar({"tier": "front"})
    sandbox.write("states/web/init.sls", "a: {{ pillar.tier }}")
    text = """
        import salt.fileclient, salt.minion, salt.pillar, salt.renderers.jinja, salt.renderers.yaml

        def look():
            with salt.fileclient.get_file_client(__opts__) as client:
                found, files = client.get_state("web", "base"), client.file_list(prefix="web")
                absent = client.cache_file("salt://absent")
            with open(found["dest"]) as file:
                data = salt.renderers.yaml.render(salt.renderers.jinja.render(file))
            pillar = salt.pillar.get_pillar(__opts__, __grains__, "sandbox", pillar_override={"b": 1}).compile_pillar()
            ping = salt.minion.SMinion(__opts__).functions["test.ping"]
            return [found["source"], files, absent, data, pillar, ping()]

        def pry():
            return salt.pillar.get_pillar(__opts__, {}, "other").compile_pillar()
    """
    own("_modules/inner.py", text)
    expected = ["salt://web/init.sls", ["web/init.sls"], False, {"a": "front"}, {"tier": "front", "b": 1}, True]
    assert sandbox.call("inner.look") == expected
    with pytest.raises(NatronError, match="only its own pillar"):
        sandbox.call("inner.pry")


def test_a_logger_has_salts_levels_and_keywords(sandbox, own, caplog):
    text = """
        import logging

        log = logging.getLogger(__name__)

        def work():
            log.trace("step %s", 1)
            log.garbage("not shown")
            try:
                1 / 0
            except ZeroDivisionError:
                log.error("failed", exc_info_on_loglevel=logging.DEBUG)
                log.error("failed again", exc_info_on_loglevel=logging.GARBAGE)
    """
    own("_modules/chatty.py", text)
    caplog.set_level(5, "salt.loaded.ext")
    sandbox.call("chatty.work")
    said = [(each.getMessage(), each.funcName, bool(each.exc_info)) for each in caplog.records if "chatty" in each.name]
    assert said == [("step 1", "work", False), ("failed", "work", True), ("failed again", "work", False)]
