import io
import os

import pytest

from natron.cli import flags
from natron.cli.main import LAUNCHERS
from natron.errors import ConfigError, UsageError


def test_flags_may_come_anywhere_in_any_spelling():
    line = flags.parse("exec", ["-vG", "os:x", "--out=json", "cmd.run", "-t5", "--state-verb", "false", "--", "-l"])
    assert line.words == ["os:x", "cmd.run", "-l"]
    assert (line["verbose"], line["tgt_type"], line["timeout"], line["batch"]) == (True, "grain", 5, None)
    assert line.overrides == {"output": "json", "state_verbose": False}


def test_a_commands_own_row_takes_a_shared_spelling():
    assert flags.parse("key", ["-l", "pre", "--log-level", "info"]) == {"list": "pre", "log_level": "info"}


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["--asynk"], "no option --asynk\nHint: Did you mean '--async'"),
        (["-t"], "-t needs a value"),
        (["-t", "soon"], "-t must be a number, not 'soon'"),
        (["--static=1"], "--static takes no value"),
        (["--batch-s", "1"], "could be any of"),
        (["-G", "-L"], "-L contradicts"),
        (["-R"], "-R is not supported: Natron does not query range servers"),
    ],
)
def test_misuse(argv, message):
    with pytest.raises(UsageError, match=message):
        flags.parse("exec", argv)


@pytest.mark.parametrize("command", LAUNCHERS.values())
def test_help_names_every_flag(command, capsys):
    with pytest.raises(SystemExit):
        flags.parse(command, ["--help"])
    text = capsys.readouterr().out
    assert all(flag.names.split()[-1] in text and flag.help for flag in flags.flags_of(command))


def test_arguments_from_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("--local\r\ntwo words\r\n"))
    line = flags.parse("call", ["--args-stdin", "test.echo"])
    assert (line["local"], line.words) == (True, ["test.echo", "two words"])


def test_a_saltfile_gives_defaults(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "Saltfile").write_text("salt-ssh: {config_dir: etc, ssh_max_procs: 3, ssh_wipe: True, output: yaml}")
    line = flags.parse("ssh", ["--out=json"])
    assert (line["config_dir"], line["wipe"], line.overrides) == ("etc", True, {"ssh_max_procs": 3, "output": "json"})
    (tmp_path / "Saltfile").write_text(f"salt-call:\n  confg_dir: {os.curdir}")
    with pytest.raises(ConfigError, match="Saltfile:2: salt-call has no option 'confg_dir'"):
        flags.parse("call", [])
