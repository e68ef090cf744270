"""The beacons for certificates, logs, the journal, packages and swap."""

import json
import os
import subprocess

import pytest

from natron.errors import CommandError
from natron.wire.frames import pack, unpack


@pytest.fixture
def poll(sandbox):
    ctx = sandbox.context()
    yield lambda name, **settings: unpack(pack(ctx.plugin("beacons", f"{name}.beacon")([settings])))
    ctx.plugin("beacons", "log.close")([])


@pytest.mark.system
def test_cert_info_reports_what_expires_soon_though_another_file_is_bad(sandbox, poll):
    path, bad = str(sandbox.work / "a.pem"), str(sandbox.write("work/bad", "text"))
    request = "req -x509 -newkey ed25519 -nodes -days 9 -subj /O=Ex/CN=a -addext subjectAltName=DNS:a,IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", path, "-out", path], check=True, capture_output=True)
    [event] = poll("cert_info", files=[bad, path])
    [about] = event["certificates"]
    assert (about["cert_path"], about["subject"], about["has_expired"]) == (path, 'O="Ex",CN="a"', False)
    assert {"ext_name": "subjectAltName", "ext_data": "DNS:a, IP Address:127.0.0.1"} in about["extensions"]
    assert poll("cert_info", files=[path], notify_days=7) == []
    assert poll("cert_info", files=[{path: {"notify_days": -1}}], notify_days=7) == [event]
    with pytest.raises(CommandError, match="bad: it holds no valid certificate"):
        poll("cert_info", files=[bad])


def test_log_reports_each_new_line_once_through_rotation_and_truncation(sandbox, poll):
    path = sandbox.write("work/log", "hit before\n")

    def after(text, target=path, mode="ab"):
        with open(target, mode) as file:
            file.write(text)
        return [each["raw"] for each in poll("log", file=str(path), tags={"a/b": {"regex": "hit"}})]

    assert after(b"") == []
    assert after(b"hit 1\r\nno hit\nhit ha") == ["hit 1"]
    assert after(b"lf \xff\n") == ["hit half \ufffd"]
    path.rename(old := sandbox.work / "log.1")
    path.touch()
    assert after(b"hit late\nhit last", old) == ["hit late"]
    assert after(b"hit new file\n") == ["hit last", "hit new file"]
    assert after(b"hit\n", mode="wb") == ["hit"]


def test_journald_goes_on_from_its_cursor(sandbox, poll, monkeypatch):
    script = '#!/bin/sh\nfor last; do :; done; cat "@WORK@/$last"'
    sandbox.write("work/journalctl", script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{sandbox.work}:{os.environ['PATH']}")
    entry = {"SYSLOG_IDENTIFIER": "sshd", "PRIORITY": "6", "MESSAGE": [104, 27]}
    entries = [entry | {"__CURSOR": "a"}, entry | {"__CURSOR": "b"}, entry | {"__CURSOR": "c", "PRIORITY": "3"}]
    for name, part in ("--lines=1", entries[:1]), ("--after-cursor=a", entries[1:]), ("--after-cursor=c", []):
        sandbox.write(f"work/{name}", "\n".join(map(json.dumps, part)))
    services = {"ssh": {"SYSLOG_IDENTIFIER": "sshd", "PRIORITY": 6}}
    event = entries[1] | {"PRIORITY": 6, "MESSAGE": "h\x1b", "tag": "ssh"}
    assert [poll("journald", services=services) for _ in range(4)] == [[], [event], [], []]


def test_pkg_reports_each_change_of_status(sandbox):
    module = """
        def version(name): return __opts__["versions"][0]
        def latest_version(name, refresh): return __opts__["versions"][1]
    """
    sandbox.write("states/_modules/pkg.py", module)
    sandbox.call("saltutil.sync_modules")
    ctx, seen = sandbox.context(), []
    for versions in ("1", ""), ("1", "2"), ("1", "2"), ("2", ""), ("", "2"):
        ctx.opts["versions"] = versions
        seen += [(each["status"], each["version"]) for each in ctx.plugin("beacons", "pkg.beacon")([{"pkgs": ["a"]}])]
    assert seen == [("upgrade", "2"), ("installed", "2"), ("not-installed", None)]


def test_swapusage_reports_from_its_threshold(poll):
    assert 0 <= poll("swapusage", percent="0%")[0]["swapusage"] <= 100
    assert poll("swapusage", percent=101) == []


@pytest.mark.parametrize(
    ("name", "settings", "says"),
    [
        ("cert_info", {"files": "/a"}, "as a list"),
        ("cert_info", {"files": [{"/a": {"notify_day": 1}}]}, "Did you mean 'notify_days'"),
        ("log", {"file": "/a", "tags": {"t": {"regex": "("}}}, "not a regular expression"),
        ("log", {"tags": {"t": {"regex": "a"}}}, "needs 'file'"),
        ("journald", {"services": {"ssh": "sshd"}}, "mapping of fields"),
        ("pkg", {}, "needs 'pkgs'"),
    ],
)
def test_bad_settings_are_explained(sandbox, name, settings, says):
    is_valid, reason = sandbox.context().plugin("beacons", f"{name}.validate")([settings])
    assert not is_valid and says in reason
