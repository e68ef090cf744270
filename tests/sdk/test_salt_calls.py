"""Calls written for Salt's signatures mean the same, or are refused."""

import subprocess

import pytest

from natron.errors import ArgumentError
from natron.sdk.registry import REGISTRIES
from natron.sdk.salt_calls import FURTHER_POSITIONS


@pytest.mark.parametrize("name", [name for names in FURTHER_POSITIONS for name in names.split()])
def test_further_positions_follow_those_of_a_signature(name):
    [further] = (keys.split() for names, keys in FURTHER_POSITIONS.items() if name in names.split())
    signature = (REGISTRIES["modules"].find(name) or REGISTRIES["runners"].find(name)).signature
    assert not signature.takes_more_args
    assert not set(further) & set(signature.positional)
    given = dict.fromkeys(signature.required, "/a") | {"gid": 1}
    values, _ = signature.bind([*map(given.get, signature.positional), *[None] * len(further)], {})
    assert len(values) == len(signature.positional)


@pytest.mark.system
def test_git_takes_its_own_options_by_position(sandbox, tmp_path):
    folder = str(tmp_path / "repo")
    sandbox.call("git.init", folder)
    sandbox.call("git.commit", folder, "First", "--allow-empty", "-c user.name=Ann -c user.email=ann@example.com")
    assert subprocess.check_output(["git", "-C", folder, "log", "--format=%an"], text=True) == "Ann\n"
    with pytest.raises(ArgumentError, match="'git_opts' twice"):
        sandbox.call("git.reset", folder, "", "", git_opts="")
    with pytest.raises(ArgumentError, match="at most 2 arguments"):
        sandbox.call("git.reset", folder, *[""] * 9)


def test_the_fourth_argument_of_a_script_is_its_input(sandbox, tmp_path):
    (script := tmp_path / "echo.sh").write_text("#!/bin/sh\ncat\n")
    assert sandbox.call("cmd.script", str(script), None, None, "hello")["stdout"] == "hello"


def test_a_keyword_that_cannot_be_honoured_is_refused_with_a_reason(sandbox):
    with pytest.raises(ArgumentError, match="does not take 'root': only a running systemd"):
        sandbox.call("service.show", "nobody", root="/mnt")


def test_a_keyword_has_salts_spelling(sandbox):
    assert sandbox.call("dnsutil.check_ip", ip_addr="127.0.0.1") is True
