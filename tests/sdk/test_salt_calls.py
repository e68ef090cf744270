"""Calls written for Salt's signatures mean the same, or are refused."""

import subprocess

import pytest

from natron.data.positions import orders
from natron.data.secrets import MASK, Secrets
from natron.errors import ArgumentError
from natron.master.delegation import needs
from natron.master.permissions import Call
from natron.sdk.registry import ORDERED_BY_SYSTEM, REGISTRIES, Plugin


def test_salts_orders_continue_those_of_the_signatures():
    """After a change to a signature, run tools/positions.py."""
    assert {name for name, _, system in orders() if system} == ORDERED_BY_SYSTEM
    for (name, is_state, system), order in orders().items():
        kinds = ["states"] if is_state else ["modules", "runners"]
        signatures = [plugin.signature for kind in kinds if (plugin := REGISTRIES[kind].find(name))]
        assert signatures, name
        assert is_state or system or any(each.by_position() == order for each in signatures), name


def test_late_arguments_arrive_by_name():
    def bound(name, *args):
        return REGISTRIES["modules"].find(name).signature.bind(args, {})

    keywords = {"user": "ann", "port": 5433, "password": "pw", "owner": "bob"}
    args = ["shop", "ann", None, 5433, None, "pw", None, None, None, None, "bob"]
    assert bound("postgres.db_create", *args) == (["shop"], keywords)
    assert bound("pip.install", "six", None, "/env", False, False, "/log")[1]["log"] == "/log"
    assert bound("state.show_sls", "web", None, True)[1] == {"queue": True}
    assert Secrets().redact_call("postgres.db_create", [*args[:5], "c0rrect"], {})[0] == [*args[:5], MASK]


def test_one_spelling_of_an_argument_cannot_replace_another():
    signature = REGISTRIES["modules"].find("state.sls_id").signature
    assert signature.bind([], {"id_": "motd", "mods": "web"}) == signature.bind([], {"id": "motd", "mods": "web"})
    with pytest.raises(ArgumentError, match="given 'id' twice"):
        signature.bind([], {"id": "motd", "id_": "reboot", "mods": "web"})


def test_late_arguments_take_effect(sandbox):
    assert sandbox.call("cmd.shell", "echo $A", None, None, None, None, "/bin/sh", {"A": "b"}) == "b"
    module = "def go(name): return __states__['cmd.run'](name, '@WORK@', None, None, None, '/bin/sh', [{'A': 'b'}])"
    sandbox.write("states/_states/own.py", module)
    sandbox.call("saltutil.sync_states")
    assert sandbox.state("own.go", "echo $PWD $A")["changes"]["stdout"] == f"{sandbox.work} b"


def test_a_late_argument_needs_the_same_rights_as_a_named_one():
    call = Call("state.orch_show_sls", ["a", "base", None, False, {}, None, "jinja"])
    assert "cmd.run" in [need.call.fun for need in needs("runner", call)]


@pytest.mark.parametrize(
    ("os_family", "meant"), [("Debian", {"refresh": "vim"}), ("RedHat", {"name": "vim"}), ("Suse", {"name": "vim"})]
)
def test_a_position_means_what_it_does_in_salt_on_that_system(sandbox, os_family, meant):
    def upgrade(ctx, refresh=None, *, name=None):
        return {key: value for key, value in {"refresh": refresh, "name": name}.items() if value}

    sandbox.configure(grains={"os_family": os_family})
    assert Plugin("pkg.upgrade", upgrade)(sandbox.context(), "vim") == meant


@pytest.mark.system
def test_git_takes_its_own_options_by_position(sandbox, tmp_path):
    folder = str(tmp_path / "repo")
    sandbox.call("git.init", folder)
    sandbox.call("git.commit", folder, "First", "--allow-empty", "-c user.name=Ann -c user.email=ann@example.com")
    assert subprocess.check_output(["git", "-C", folder, "log", "--format=%an"], text=True) == "Ann\n"
    with pytest.raises(ArgumentError, match="'git_opts' twice"):
        sandbox.call("git.reset", folder, "", "", git_opts="")
    with pytest.raises(ArgumentError, match="at most 8 arguments"):
        sandbox.call("git.reset", folder, *[""] * 9)


def test_the_fourth_argument_of_a_script_is_its_input(sandbox, tmp_path):
    (script := tmp_path / "echo.sh").write_text("#!/bin/sh\ncat\n")
    assert sandbox.call("cmd.script", str(script), None, None, "hello")["stdout"] == "hello"


def test_a_keyword_that_cannot_be_honoured_is_refused_with_a_reason(sandbox):
    with pytest.raises(ArgumentError, match="does not take 'root': only a running systemd"):
        sandbox.call("service.show", "nobody", root="/mnt")


def test_a_keyword_has_salts_spelling(sandbox):
    assert sandbox.call("dnsutil.check_ip", ip_addr="127.0.0.1") is True
