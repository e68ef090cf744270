"""Modules in `_auth`, `_wheel` and `_output`."""

import pytest

from natron.data.secrets import MASK
from natron.errors import AuthenticationError, CommandError, ConfigError, RefusedError, UnknownFunctionError
from natron.master.logins.sessions import UNWATCHED_SECONDS
from natron.wire.fleet import Fleet
from tests.support.master import PATIENCE, RunningMaster

MODULES = {
    "auth/site.py": """
def auth(username, password):
    if username == "raises":
        raise ValueError(f"{password} is wrong")
    odd = {"pair": (False, "why"), "text": "no", "none": None, "empty": [], "listed": ["test.echo"]}
    return odd.get(username, password == "right")

def groups(username, *args, **kwargs):
    return "admins" if username == "one_group" else ["admins"]

def acl(username):
    return {"limited": ["test.ping"], "nothing": []}.get(username)
""",
    "auth/bearer.py": "def auth(username, token=None, **kwargs): return token == 'right' and 'password' not in kwargs",
    "auth/sharedsecret.py": "def auth(username, password): return False",
    "auth/broken.py": "import no_such_library\ndef auth(username, password): return True",
    "auth/narrowing.py": "def auth(username, password): return True\ndef process_acl(auth_list, opts=None): return []",
    "wheel/stock.py": "def count(word, n=1): return {'said': word * n, 'api_token': 'abc123xyz'}\ndef fail(): 1 / 0",
    "output/shout.py": "import salt.output\ndef output(data): return salt.output.out_format(data, 'json').upper()",
    "output/crash.py": "def output(data, **kwargs): 1 / 0",
    "output/unloadable.py": "import no_such_library",
}


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    root = tmp_path_factory.mktemp("own")
    for name, text in MODULES.items():
        (root / "own" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "own" / name).write_text(text)
    systems = {name: {"*": [".*"]} for name in ("bearer", "sharedsecret", "broken", "narrowing")}
    systems["site"] = {"admins%": [{"@wheel": ["stock.count"]}]}
    with RunningMaster(root, external_auth=systems, sharedsecret="right", module_dirs=[str(root / "own")]) as running:
        yield running


def log_in(master, user, password="right", eauth="site"):
    return master.fleet.request("auth.login", eauth=eauth, username=user, password=password, source=user)


def test_a_login_module_admits_a_user_to_a_wheel_module(master):
    session = log_in(master, "ann")
    assert session["expire"] - session["start"] == pytest.approx(UNWATCHED_SECONDS, abs=30)
    ann = Fleet(master.link, {"token": session["token"]})
    assert ann.wheel("stock.count", "a", n=2) == {"said": "aa", "api_token": "abc123xyz"}
    event = next(master.fleet.events(["salt/wheel/*/ret"], after=0, timeout=PATIENCE))
    assert event.data["return"] == {"said": "aa", "api_token": MASK}
    with pytest.raises(RefusedError):
        ann.wheel("stock.fail")
    with pytest.raises(CommandError, match=r"stock.py:2.*ZeroDivisionError"):
        master.fleet.wheel("stock.fail")
    with pytest.raises(UnknownFunctionError):
        master.fleet.wheel("stok.count")


def test_a_login_module_may_give_the_permissions_and_take_a_token(master):
    assert [log_in(master, user)["perms"] for user in ("listed", "limited")] == [["test.echo"], ["test.ping"]]
    assert log_in(master, "ann", eauth="bearer")["perms"] == [".*"]


def test_whatever_is_not_a_plain_yes_refuses_the_login(master):
    for user in ("pair", "text", "none", "empty", "one_group", "nothing"):
        with pytest.raises(AuthenticationError):
            log_in(master, user)
    for attempt in ("bob", "wrong"), ("raises", "s3cret-guess"), ("bob", "right", "sharedsecret"):
        with pytest.raises(AuthenticationError, match="password is wrong"):
            log_in(master, *attempt)
    for system, why in ("broken", "no_such_library"), ("narrowing", "process_acl"):
        with pytest.raises(ConfigError, match=why):
            log_in(master, "ann", eauth=system)
    logged = (master.root / "var/log/natron/master").read_text()
    assert "The site login of raises is refused" in logged and "s3cret-guess" not in logged


def test_an_outputter_formats_a_return_and_its_fault_loses_none(master):
    assert '"HELLO"' in master.cli("run", "test.arg", "hello", "--out=shout").stdout
    crashed = master.cli("run", "test.arg", "hello", "--out=crash")
    assert "- hello" in crashed.stdout and "ZeroDivisionError" in crashed.stderr
    refused = master.cli("run", "test.arg", "--out=unloadable")
    assert refused.returncode and "no_such_library" in refused.stderr and not refused.stdout
