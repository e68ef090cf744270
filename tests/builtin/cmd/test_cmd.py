import pytest


@pytest.mark.parametrize(
    ("command", "options", "retcode", "stdout"),
    [
        ("echo a | tr a b; exit 3", {}, 3, "b"),
        ("echo 'a  b' | cat", {"python_shell": False}, 0, "a  b | cat"),
        (["echo", "$HOME;"], {}, 0, "$HOME;"),
        ("echo $A; pwd; umask", {"env": [{"A": 1}], "cwd": "/usr", "umask": 27}, 0, "1\n/usr\n0027"),
        ("echo ${PATH%%:*} $LC_MESSAGES", {"prepend_path": "/first"}, 0, "/first C"),
        ("cat", {"stdin": r"a\nb"}, 0, "a\nb"),
        ("echo {{ grains.id }}", {"template": "jinja"}, 0, "sandbox"),
        ("echo a >&2", {"redirect_stderr": True, "rstrip": False}, 0, "a\n"),
        (r"printf '\351'", {"output_encoding": "latin-1"}, 0, "é"),
        ("echo secret", {"hide_output": True}, 0, ""),
        ("exit 3", {"success_retcodes": [3]}, 0, ""),
        ("echo fine; exit 3", {"success_stdout": "fine"}, 0, "fine"),
        ("sleep 600 | cat", {"timeout": 0.1}, 1, "sleep 600 | cat : Timed out after 0.1 seconds"),
    ],
)
def test_options(sandbox, command, options, retcode, stdout):
    outcome = sandbox.run("cmd.run_all", command, **options)
    assert (outcome.retcode, outcome.value["retcode"], outcome.value["stdout"]) == (retcode, retcode, stdout)


def test_a_command_put_together_by_code_gets_no_shell(sandbox):
    assert sandbox.context().call("cmd.run", "echo a; echo b") == "a; echo b"


def test_a_failed_command_reports_its_output(sandbox):
    result = sandbox.state("cmd.run", "echo out; echo err >&2; exit 2")
    assert result["result"] is False
    assert result["changes"] | {"pid": 0} == {"pid": 0, "retcode": 2, "stdout": "out", "stderr": "err"}


def test_a_dry_run_runs_only_the_probe(sandbox):
    probe = [{"test_name": "echo changed=yes comment=due"}]
    plain, probed = (sandbox.state("cmd.run", f"touch {sandbox.work}/f", stateful=s, test=True) for s in (False, probe))
    assert (plain["result"], probed["result"], probed["comment"]) == (None, None, "due")
    assert not list(sandbox.work.iterdir())


@pytest.mark.parametrize(
    ("output", "result", "changed"),
    [("changed=no", True, False), ('{"changed": true}', True, True), ("", True, False), ("words", False, True)],
)
def test_a_stateful_command_says_what_it_did(sandbox, output, result, changed):
    done = sandbox.state("cmd.run", f"echo '{output}'", stateful=True)
    assert (done["result"], bool(done["changes"])) == (result, changed)


def test_watch_runs_a_command_once(sandbox):
    sandbox.apply("""
        a: test.succeed_with_changes
        run: {cmd.run: [name: echo run >> @WORK@/log, watch: [a]]}
        wait: {cmd.wait: [name: echo wait >> @WORK@/log, watch: [a]]}
        idle: {cmd.wait: [name: echo idle >> @WORK@/log]}
    """)
    assert (sandbox.work / "log").read_text() == "run\nwait\n"


@pytest.mark.parametrize("script", [b"#!/bin/sh\n%b\n", b"\xef\xbb\xbf#!/bin/sh\r\n%b\r\n", b"%b"])
def test_a_script_gets_its_variables_and_literal_arguments(sandbox, script):
    sandbox.write("states/s.sh", script % b'echo "{{ v }}|$1|$2"')
    result = sandbox.state("cmd.script", "salt://s.sh", args="'a b' $HOME", template="jinja", context={"v": 1})
    assert result["changes"]["stdout"] == "1|a b|$HOME"


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"cwd": "/no/such"}, "/no/such"), ({"runas": "no-such-user"}, "no-such-user"), ({"env": ["A=1"]}, "NAME: value")],
)
def test_a_command_that_cannot_start(sandbox, options, cause):
    result = sandbox.state("cmd.run", "true", **options)
    assert result["result"] is False
    assert cause in result["comment"]


@pytest.mark.system
def test_runas_covers_the_command_and_its_guards(sandbox):
    result = sandbox.state("cmd.run", "id -un; echo $USER", runas="nobody", onlyif="test $(id -un) = nobody")
    assert result["changes"]["stdout"] == "nobody\nnobody"


@pytest.mark.system
def test_runas_keeps_the_variables_and_programs_of_the_run(sandbox, monkeypatch):
    monkeypatch.setenv("PATH", "/opt/minion/bin", prepend=":")
    results = sandbox.apply("""
        GREETING:
          environ.setenv: [value: hello]
        shown:
          cmd.run: [name: 'echo $GREETING $HOME; echo $PATH', runas: nobody]
    """)
    variables, path = results["shown"]["changes"]["stdout"].splitlines()
    assert variables == "hello /nonexistent" and "/opt/minion/bin" in path.split(":")[1:]


@pytest.mark.parametrize(
    ("arguments", "result", "changes"),
    [
        ("test.echo: [a], test.ping: []", True, {"test.echo": "a", "test.ping": True}),
        ("test.echo: [text: a], test.false: []", False, {"test.echo": "a"}),
        ("name: test.echo, text: a", True, {"ret": "a"}),
        ("name: file.is_fifo, m_name: /", False, {"ret": False}),
        ("no.such: []", False, {}),
    ],
)
def test_module_run_in_both_styles(sandbox, arguments, result, changes):
    done = sandbox.apply(f"a: {{module.run: [{arguments}]}}")["a"]
    assert (done["result"], done["changes"]) == (result, changes)
