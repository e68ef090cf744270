"""The systems that check passwords, and what a master does around them."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

from natron.config.load import load_config
from natron.errors import AuthenticationError, ConfigError, RefusedError, ThrottledError
from natron.master.audit import REFUSALS_PER_MINUTE, Audit
from natron.master.logins import files, throttle
from natron.master.logins.systems import Systems
from natron.master.permissions import Policy
from natron.wire.fleet import Fleet
from tests.support.chroot import DebianRoot
from tests.support.master import RunningMaster


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    root = tmp_path_factory.mktemp("logins")
    (root / "users").write_text("ann:right\nbob:right\nunlisted:right\n")
    external_auth = {"file": {"^filename": str(root / "users"), "ann": ["@wheel"], "bob": [".*"]}}
    external_auth["sharedsecret"] = {"*": ["test.ping"]}
    settings = {"sharedsecret": "right", "publisher_acl_blacklist": {"users": ["bob"]}, "token_expire": 100}
    with RunningMaster(root, external_auth=external_auth, **settings) as running:
        yield running


def log_in(master, user, password="right", eauth="sharedsecret", **more):
    return master.fleet.request("auth.login", eauth=eauth, username=user, password=password, **more)


def test_a_token_has_its_users_permissions_and_no_more(master):
    ann = Fleet(master.link, {"token": log_in(master, "ann", eauth="file")["token"]})
    assert ann.wheel("key.list_all")["minions"] == []
    for op in ("auth.invite", "auth.list", "events.publish"):
        with pytest.raises(RefusedError, match="may not ask"):
            ann.request(op, user="ann")
    with pytest.raises(AuthenticationError, match="no permissions"):
        log_in(master, "unlisted", eauth="file")
    with pytest.raises(RefusedError, match="blacklist"):
        log_in(master, "bob", eauth="file")
    session = log_in(master, "ann", lifetime=10**6)
    assert session["expire"] - session["start"] == pytest.approx(100, abs=30)


@pytest.mark.parametrize("user", ["", " ann", "ann\n", "Reactor:x"])
def test_a_misleading_name_cannot_log_in(master, user):
    with pytest.raises(AuthenticationError):
        log_in(master, user, source="names")


def test_guessing_is_throttled_for_that_user_from_that_source(master):
    for _ in range(throttle.PER_USER_AND_SOURCE):
        with pytest.raises(AuthenticationError):
            log_in(master, "carol", "wrong", source="desk")
    for spelling in ("carol", "CAROL"):
        with pytest.raises(ThrottledError, match="Try again in"):
            log_in(master, spelling, source="desk")
    assert log_in(master, "carol", source="home")["user"] == "carol"
    assert log_in(master, "dave", source="desk")["user"] == "dave"


@pytest.mark.parametrize(
    ("limit", "attempt"),
    [(throttle.PER_SOURCE, lambda n: (f"user{n}", "desk")), (throttle.PER_USER, lambda n: ("ann", f"desk{n}"))],
)
def test_spread_guesses_are_throttled_until_the_window_ends(monkeypatch, limit, attempt):
    guesses = throttle.Throttle()
    for number in range(limit):
        guesses.check(*attempt(number))
        guesses.failed(*attempt(number))
    with pytest.raises(ThrottledError):
        guesses.check(*attempt(limit))
    later = throttle.time.monotonic() + throttle.WINDOW
    monkeypatch.setattr(throttle, "time", type("Clock", (), {"monotonic": lambda: later}))
    guesses.check(*attempt(limit))


def test_an_invitation_works_once_and_is_no_token(master):
    code = master.fleet.request("auth.invite", user="visitor")
    with pytest.raises(AuthenticationError):
        master.fleet.request("auth.describe", token=code)
    assert log_in(master, "other", code, "invitation")["user"] == "visitor"
    with pytest.raises(AuthenticationError):
        log_in(master, "", code, "invitation")


def test_a_session_ends_with_its_user_or_password(tmp_path):
    (users := tmp_path / "users").write_text("ann:right\nbob:right\ncat:right\n")
    with RunningMaster(tmp_path, external_auth={"file": {"^filename": str(users), "*": ["test.ping"]}}) as master:
        tokens = {user: log_in(master, user, eauth="file")["token"] for user in ("ann", "bob", "cat")}
        users.write_text("bob:other\ncat:right\n")
        for user in ("ann", "bob"):
            with pytest.raises(AuthenticationError, match="has changed"):
                master.fleet.request("auth.describe", token=tokens[user])
        assert master.fleet.request("auth.describe", token=tokens["cat"])["user"] == "cat"


def test_a_flood_of_refusals_is_counted(tmp_path):
    (tmp_path / "master").write_text(f"root_dir: {tmp_path}\naudit_log: {tmp_path}/audit\n")
    audit = Audit(load_config("master", str(tmp_path)))
    for _ in range(REFUSALS_PER_MINUTE + 7):
        audit.refused("a\nb", "no")
    audit.close()
    records = list(map(json.loads, (tmp_path / "audit").read_text().splitlines()))
    assert (len(records), records[-1]["more"], records[0]["user"]) == (REFUSALS_PER_MINUTE + 1, 7, "a\nb")


@pytest.mark.parametrize(
    ("user", "groups", "permissive", "expected"),
    [
        ("ann", [], False, ["a"]),
        ("ann", ["ops"], False, ["a", "o"]),
        ("ann", [], True, ["a", "rest"]),
        ("ops", [], False, ["rest"]),
        ("ops%", [], False, ["rest"]),
    ],
)
def test_access_lists_come_from_names_groups_and_the_star(user, groups, permissive, expected):
    opts = {"external_auth": {"pam": {"ann": ["a"], "ops%": ["o"], "*": ["rest"]}}, "permissive_acl": permissive}
    assert Systems(opts, Policy(opts)).access_list("pam", user, groups) == expected


def accepted(path, user="ann", **layout):
    section = {"^filename": str(path)} | {f"^{key}": value for key, value in layout.items()}
    opts = load_config("master", str(path.parent), {"external_auth": {"file": section}})
    return [each for each in ("pässword", "wrong", "!") if files.groups_if_valid(opts, user, each) is not None]


def digest(algorithm, text):
    return hashlib.new(algorithm, text.encode()).hexdigest()


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ("\ufeffann:pässword\r\nbob:wrong", {}),
        ("# users\n\nann\nann:pässword", {}),
        (
            f"7|ann|{digest('sha256', 'pässword').upper()}\n",
            {"hashtype": "sha256", "field_separator": "|", "username_field": 2, "password_field": 3},
        ),
        (f"ann:other:0\nann:hq:{digest('md5', 'ann:hq:pässword')}\n", {"filetype": "htdigest", "realm": "hq"}),
    ],
)
def test_a_file_of_users(tmp_path, text, layout):
    (tmp_path / "users").write_text(text, encoding="utf-8")
    assert accepted(tmp_path / "users", **layout) == ["pässword"]
    assert accepted(tmp_path / "users", "nobody", **layout) == []


def test_a_missing_file_of_users_is_named(tmp_path):
    with pytest.raises(ConfigError, match="cannot read its file of users"):
        accepted(tmp_path / "users")


@pytest.mark.system
@pytest.mark.parametrize("scheme", ["-B", "-m", "-s", "-5"])
def test_a_file_that_htpasswd_wrote(tmp_path, scheme):
    path = tmp_path / "users"
    subprocess.run(["htpasswd", "-ci", scheme, path, "ann"], input="pässword".encode(), check=True, capture_output=True)
    path.write_text(path.read_text() + "locked:!\n")
    assert accepted(path, filetype="htpasswd") == ["pässword"]
    assert accepted(path, "locked", filetype="htpasswd") == accepted(path, "nobody", filetype="htpasswd") == []


@pytest.mark.system
def test_pam_logs_in_an_ordinary_user_by_group():
    natron = Path(sys.executable).with_name("natron")
    with DebianRoot() as root:
        root.sh("groupadd ops; useradd -m -G ops ann; useradd -G ops -e 2001-01-01 gone; useradd -m eve")
        root.sh("chmod o+x /root")  # The interpreter may be mounted below it.
        root.sh("chpasswd", stdin="ann:right\ngone:right\n")
        root.write("/etc/pam.d/natron", "auth required pam_unix.so nodelay\naccount required pam_unix.so\n")
        settings = {
            "interface": "127.0.0.1",
            "auth.pam.service": "natron",
            "external_auth": {"pam": {"ops%": ["@wheel"]}},
        }
        root.write("/etc/natron/master", json.dumps(settings))
        root.sh(f"{natron} master -d")

        def keys(user, password):
            command = f"{natron} key -L --auth pam --username {user} 2>&1"
            return root.sh(f"su eve -c '{command}' || true", stdin=f"{password}\n")

        assert "Accepted Keys" in keys("ann", "right")
        assert "password is wrong" in keys("ann", "wrong")
        assert "password is wrong" in keys("gone", "right")
        assert "eve may not" in root.sh(f"su eve -c '{natron} key -L' 2>&1 || true")
        root.write("/etc/pam.d/natron", "auth sufficient pam_permit.so\naccount required pam_unix.so\n")
        assert "password is wrong" in keys("ann", "any")

        look = "from natron.master.logins import pam; print(pam.standing({}, 'ann'))"
        seen = set()
        for change in ("true", "echo ann:other | chpasswd", "usermod -L ann", "usermod -G '' ann", "userdel ann"):
            seen.add(last := root.sh(f'{change}; {sys.executable} -c "{look}"'))
        assert len(seen) == 5 and last == "None"
