"""The renderers stateconf, pyobjects and mako."""

import subprocess
import sys

import pytest

from natron.errors import RenderError


def rendered(sandbox, text, sls="app.web"):
    path = f"{sls.replace('.', '/')}.sls"
    sandbox.write(f"states/{path}", text)
    return sandbox.context().renderer.render_sls(path, "base", sls=sls).data


def test_stateconf_gives_private_ids_an_order_a_start_and_a_goal(sandbox):
    text = """
        #!stateconf -os
        include: [.db, ..base]
        exclude: [sls: .old]
        .a: test.nop
        b: {cmd.run: [name: 'ls {{ sls_dir }}', watch: [test: .a, test: .db::up]]}
    """
    a, b, start = {"test": "app.web::a"}, {"cmd": "b"}, {"stateconf": "app.web::start"}
    assert list(rendered(sandbox, text).items()) == [
        ("include", ["app.db", "base"]),
        ("exclude", [{"sls": "app.old"}]),
        ("b", {"cmd.run": [{"name": "ls app"}, {"watch": [a, {"test": "app.db::up"}]}, {"require": [a]}]}),
        ("app.web::a", {"test.nop": [{"name": "a"}]}),
        ("app.web::start", {"stateconf.set": [{"require_in": [a]}]}),
        ("app.web::goal", {"stateconf.set": [{"require": [a, b, start]}]}),
    ]


@pytest.mark.parametrize(("shebang", "value"), [("", "{{ %s }}"), ("yaml . mako", "${%s}")])
def test_an_includer_extends_the_settings_of_a_stateconf_file(sandbox, shebang, value):
    body = f".show: {{test.nop: [comment: '{value % 'conf.host'}:{value % 'conf.port'}']}}"
    head = ".conf: {stateconf.set: [host: here, port: 80]}\n# --- end of state config ---"
    sandbox.write("states/app/web.sls", f"\ufeff#!stateconf {shebang}\n{head}\n{body}".replace("\n", "\r\n").encode())
    extend = "extend: {app.web::conf: {stateconf.set: [port: 8080]}, .app.web::show: {test: [order: 1]}}"
    results = sandbox.apply(f"#!stateconf -G\ninclude: [app.web]\n{extend}")
    assert results.keys() == {"app.web::conf", "app.web::show", "app.web::goal"}
    assert (results["app.web::show"]["name"], results["app.web::show"]["comment"]) == ("show", "here:8080")
    assert all(each["result"] for each in results.values())


def test_stateconf_keeps_states_that_share_a_yaml_anchor_apart(sandbox):
    data = rendered(sandbox, "#!yaml|stateconf -pG\n.a: &same {stateconf.context: [], test.nop: []}\n.b: *same")
    assert [body["test.nop"] for body in data.values()] == [[{"name": "a"}], [{"name": "b"}]]


def test_a_fault_in_a_renamed_state_has_its_line(sandbox):
    sandbox.write("states/a.sls", "#!stateconf\n\n.a:\n  test.nop:\n    - require: [test: .gone]")
    assert "a.sls:4" in str(sandbox.call("state.apply", "a"))


def test_pyobjects_declares_states_with_their_requisites(sandbox):
    text = """
        #!pyobjects
        include("other")
        with Test.nop("one", who=grains("id"), said=salt.test.echo(__sls__)):
            with Cmd("two", "watch_in"):
                SshKnownHosts.present("three", prereq=Cmd("two"), require=[{"sls": "other"}])
        Cmd.run("two", name="ls")
        Test.nop(extend("theirs"), port=pillar("port", 80))
    """
    requisites = [{"prereq": [{"cmd": "two"}]}, {"require": [{"sls": "other"}, {"test": "one"}]}]
    assert rendered(sandbox, text) == {
        "include": ["other"],
        "one": {"test.nop": [{"said": "app.web"}, {"who": "sandbox"}]},
        "three": {"ssh_known_hosts.present": [*requisites, {"watch_in": [{"cmd": "two"}]}]},
        "two": {"cmd.run": [{"name": "ls"}]},
        "extend": {"theirs": {"test.nop": [{"port": 80}]}},
    }


def test_pyobjects_imports_maps_and_functions_but_no_states(sandbox):
    sandbox.configure(grains={"os_family": "Debian", "roles": ["db", "web"]})
    sandbox.set_pillar({"app": {"port": 8080}})
    library = """
        #!pyobjects
        class App(Map):
            merge, priority = "app", ("os_family", "roles")
            class Web:
                __grain__, __match__, service = "roles", "web", "nginx"
            class Debian:
                service, package, port = "apache2", "deb", 80
            class RedHat:
                package = "rpm"
        Test.nop("not declared")
        def declare(name):
            Test.nop(name, comment=f"{App.service} {App.package} {App.port}")
    """
    sandbox.write("states/lib/map.sls", library)
    imports = "import salt://lib/map.sls\nfrom salt://lib/map.sls import App, declare as make  # Why"
    results = sandbox.apply(f"#!pyobjects\n{imports}\nmake(App.package)\nmap.declare('b')")
    assert {key: each["comment"] for key, each in results.items()} == dict.fromkeys(["deb", "b"], "nginx deb 8080")


def test_mako_renders_states_and_files_with_what_they_include(sandbox):
    sandbox.write("states/app/lib.mako", '<%def name="twice(x)">${x * 2}</%def>')
    sandbox.write("states/app/conf", b'<%namespace name="l" file="lib.mako"/>${l.twice(word)}\r\n## gone\n${saltenv}\n')
    text = """
        #!mako|yaml
        <%namespace name="lib" file="salt://app/lib.mako"/>
        % for name in [grains["id"]]:
        @WORK@/${name}:
          file.managed: [source: salt://app/conf, template: mako, context: {word: ${lib.twice(salt.test.echo("é"))}}]
        % endfor
    """
    sandbox.apply(text)
    assert (sandbox.work / "sandbox").read_bytes() == "éééé\r\nbase\n".encode()


@pytest.mark.parametrize(
    ("text", "place", "says"),
    [
        ("#!stateconf -x\na: b", "app/web.sls:1", "does not understand '-x'"),
        ("#!stateconf\n\n.goal: test.nop", "app/web.sls:3", "has one already"),
        ("#!stateconf -o\n.a: {test.nop: [names: [a]]}", "app/web.sls:2", "'names'"),
        ("#!stateconf\n\na: {{ nope }}\n# -- end of state config --", "app/web.sls:3", "'nope' is undefined"),
        ("#!stateconf\ninclude: [...a]", "app/web.sls", "above the top"),
        ("#!pyobjects\nTest.nop('a')\nTest.nop('a')", "app/web.sls:3", "already has a test state"),
        ("#!pyobjects\n\nTest.nope('a')", "app/web.sls:3", "Did you mean 'test.nop'"),
        ("#!pyobjects\nTest.nop('a', b=Flie)", "app/web.sls:2", "'Flie' is not defined"),
        ("#!pyobjects\n\nfrom salt://gone.sls import a", "app/web.sls:3", "no file 'gone.sls'"),
        ("#!pyobjects\nimport salt://app/web.sls", "app/web.sls:2", "import one another"),
        ("#!pyobjects\nimport salt://bad", "bad:2", "syntax error"),
        ("#!mako|yaml\na: nope\nb: ${nope}", "app/web.sls:3", "'nope' is not defined"),
        ("#!mako|yaml\na: 1\nb: ${1 / 0}", "app/web.sls:3", "ZeroDivisionError"),
        ("#!mako|yaml\n\n% if True:\n", "app/web.sls:3", "Unterminated control keyword"),
        ("#!mako|yaml\n<%include file='/bad'/>", "bad:2", "Expected"),
        ("#!mako|yaml\n<%include file='../../conf/minion'/>", "app/web.sls:2", "no template '../conf/minion'"),
    ],
)
def test_a_fault_has_its_file_and_line(sandbox, text, place, says):
    sandbox.write("states/bad", b"\n${")
    with pytest.raises(RenderError, match=says) as caught:
        rendered(sandbox, text)
    assert str(caught.value.position) == place


def test_a_renderer_of_your_own_keeps_its_name(sandbox):
    sandbox.write("states/_renderers/mako.py", "def render(text, *args, **kwargs): return {'mine': text.read()}")
    sandbox.call("saltutil.sync_renderers")
    assert rendered(sandbox, "#!mako\n${a}") == {"mine": "${a}"}


def test_a_missing_library_names_its_extra(sandbox):
    sandbox.write("states/a.sls", "#!mako|yaml\na: b")
    script = "import sys; sys.modules['mako'] = None; from natron.cli.main import main; main(sys.argv[1:])"
    argv = [sys.executable, "-c", script, "call", "-c", sandbox.config_dir, "state.apply", "a"]
    assert "natron[mako]" in subprocess.run(argv, capture_output=True, text=True).stdout
