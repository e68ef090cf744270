import json
import os
import signal
import subprocess
import sys
import time

import pytest
import yaml

from natron.cli.main import main


@pytest.fixture(scope="module")
def launchers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bin")
    assert main(["link", str(folder)]) == 0
    return folder


@pytest.fixture
def argv(launchers, sandbox):
    return [str(launchers / "salt-call"), "-c", str(sandbox.config_dir), "--local"]


def run(*argv, **how):
    return subprocess.run(argv, capture_output=True, text=True, check=False, **how)


@pytest.mark.parametrize(
    ("words", "status", "shown"),
    [
        ("test.false", 0, "local:\n    False\n"),
        ("state.single test.fail_without_changes x", 1, "Failed:    1"),
        ("state.single test.fail_without_changes x --retcode-passthrough", 2, "Failed:    1"),
        ("no.such", 255, "'no.such' is not available"),
        ("test.echo", 1, "needs the argument 'text'"),
        ("", 64, "Name a function"),
        ("test.ping --out=jsno", 64, "Did you mean 'json'"),
        ("test.ping --out-file=/no/such/file", 64, "Cannot write the output"),
    ],
)
def test_exit_status(argv, words, status, shown):
    done = run(*argv, *words.split())
    assert done.returncode == status
    assert shown in done.stdout + done.stderr and "Traceback" not in done.stderr


def test_trees_can_be_named_on_the_command_line(argv, sandbox):
    sandbox.write("s/hello.sls", "{{ pillar.who }}: test.nop")
    sandbox.write("p/top.sls", "base: {'*': [who]}")
    sandbox.write("p/who.sls", "who: world")
    done = run(*argv, "--file-root=s", "--pillar-root=p", "state.apply", "hello", "--out=json", cwd=sandbox.root)
    assert list(json.loads(done.stdout)["local"]) == ["test_|-world_|-world_|-nop"]


def test_a_ping_imports_nothing_heavy(argv):
    done = run(sys.executable, "-X", "importtime", *argv, "test.ping")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "natron.cli.call" in imported
    assert not imported & {"asyncio", "logging", "dataclasses", "inspect", "ssl", "jinja2", "sqlalchemy", "rich"}


def test_logging_is_set_up_when_it_is_first_used(argv, sandbox):
    done = run(*argv, "log.error", "noted")
    assert done.stderr == "[ERROR   ] noted\n"
    assert "noted" in (sandbox.root / "var/var/log/natron/minion").read_text()


def test_a_closed_pipe_ends_quietly(argv):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*argv, "test.ping"], stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_ctrl_c_ends_with_one_line(argv, sandbox):
    started = sandbox.work / "started"
    command = [*argv, "cmd.run", f"touch {started}; exec sleep 20", "python_shell=True"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while not started.exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"\nInterrupted\n", 130)


def test_a_launcher_reports_salts_release_second(argv):
    assert run(argv[0], "--version").stdout.split()[:3] == ["salt-call", "3008.4", "(Natron"]


def test_the_overview_lists_commands_and_suggests_a_spelling(capsys):
    assert (main(["--help"]), main(["cal"]), main(["flags"])) == (0, 64, 64)
    out, err = capsys.readouterr()
    assert "call (salt-call)" in out and "Did you mean 'call'" in err


def test_link_does_not_replace_salt(tmp_path, capsys):
    (tmp_path / "salt-key").write_text("Salt's own")
    assert main(["link", str(tmp_path)]) == 1
    assert os.listdir(tmp_path) == ["salt-key"] and "--force" in capsys.readouterr().err
    assert (main(["link", "--force", str(tmp_path)]), main(["link", str(tmp_path)])) == (0, 0)


def test_link_works_from_a_python_with_spaces_in_its_path(tmp_path, monkeypatch):
    (tmp_path / "my env").symlink_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "my env" / os.path.relpath(sys.executable, sys.prefix)))
    main(["link", str(tmp_path / "bin")])
    assert run(str(tmp_path / "bin/salt-call"), "--version").stdout.startswith("salt-call ")


@pytest.mark.parametrize("out", ["json", "yaml"])
def test_data_is_utf8_whatever_the_locale(argv, sandbox, out):
    sandbox.configure(grains={"site": "café"})
    printed = subprocess.check_output(
        [*argv, "grains.get", "site", "--out", out], env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (json.loads if out == "json" else yaml.safe_load)(printed) == {"local": "café"}
