import os
import shlex
import subprocess

import pytest

from tests.support.master import NATRON, RunningMaster

ENVIRONMENT = os.environ | {"PATH": f"{os.path.dirname(NATRON)}:{os.environ['PATH']}"}


def in_bash(line):
    words = shlex.split(line) + [""] * line.endswith(" ")
    script = 'eval "$(natron completion bash)"; compopt() { :; }; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _natron'
    argv = ["bash", "-c", f'{script}; printf "%s\\n" "${{COMPREPLY[@]}}"', "bash", *words]
    return subprocess.check_output(argv, env=ENVIRONMENT, text=True).split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("natron ex", ["exec", "extension"]),
        ("natron call --local --out json test.pi", ["test.ping"]),
        ("natron exec -t 5 web1 hashu", ["hashutil."]),
        ("natron run jobs.lookup", ["jobs.lookup_jid"]),
        ("natron ssh --boot", ["--bootstrap"]),
        ("natron call test.echo te", []),
    ],
)
def test_bash_completes_commands_functions_and_flags(line, expected):
    assert [word for word in in_bash(line) if word != "explain"] == expected


def test_minion_ids_are_completed_as_text(tmp_path):
    with RunningMaster(tmp_path) as master:
        master.online("web1", "web$(id)")
        assert in_bash(f"natron exec -c {tmp_path}/conf we") == [r"web\$\(id\)", "web1"]
    assert in_bash(f"natron exec -c {tmp_path}/conf we") == []


@pytest.mark.system
def test_zsh_completes_on_a_terminal():
    script = """
        zmodload zsh/zpty; zpty shell zsh -f
        zpty -w shell 'autoload compinit; compinit -uD; eval "$(natron completion zsh)"'
        zpty -w shell $'natron call hashut\\tmd5_d\\t\\C-aecho found: '
        zpty -r shell said $'*\\nfound: *\\n'; print -r -- $said
    """
    said = subprocess.check_output(["zsh", "-fc", script], env=ENVIRONMENT, text=True, timeout=120)
    assert "found: natron call hashutil.md5_digest" in said
