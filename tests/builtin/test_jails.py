"""FreeBSD's jails, with its tools played from their manuals. No command may go to the host in a jail's stead."""

import pytest

from natron.host.shell import Shell
from tests.support.played import Tools, converge


@pytest.fixture
def jail(sandbox):
    for program in ("usr/sbin/service", "usr/sbin/sysrc", "usr/sbin/pw", "usr/local/etc/rc.d/nginx"):
        sandbox.write(f"jail/{program}", "").chmod(0o755)
    sandbox.write("jail/etc/group", "# comment\nwheel:*:0:root\n")
    sandbox.write("jail/etc/passwd", "root:*:0:0:Charlie &:/root:/bin/sh\n")
    folder = sandbox.write("jail/etc/master.passwd", "root:*:0:0::0:0:Charlie &:/root:/bin/sh\n").parents[1]
    (folder / "tmp").mkdir()
    sandbox.configure(grains={"kernel": "FreeBSD", "os_family": "FreeBSD"})
    return folder


@pytest.fixture
def tools(monkeypatch, jail):
    tools = Tools()
    tools.answer("jls -j www path", f"{jail}\n")
    monkeypatch.setattr(Shell, "run", tools.run)
    monkeypatch.setattr(Shell, "which", lambda self, program: f"/usr/sbin/{program}")
    return tools


@pytest.mark.parametrize(("kind", "flag"), [("jail", "-j"), ("chroot", "-c"), ("root", "-r")])
def test_a_package_is_installed_and_undone(sandbox, tools, jail, kind, flag):
    place = "www" if kind == "jail" else str(jail)
    pkg = f"pkg {flag} {place}"
    listing = f"{pkg} query -a '%n %v'"
    for command in (listing, "update", "query %n nginx", "query %rn nginx", "install -n -U nginx"):
        tools.answer(command if command == listing else f"{pkg} {command}")
    tools.answer(f"{pkg} rquery -U '%n %v' nginx", "nginx 1.26\n")
    tools.answer(f"{pkg} install -y -U nginx", then={listing: "nginx 1.26\n"})
    tools.answer(f"{pkg} delete -y nginx", then={listing: ""})
    assert converge(sandbox, "pkg.installed", "nginx", **{kind: place}) == {"nginx": {"old": "", "new": "1.26"}}
    assert sandbox.call("journal.undo", "last")["status"] == "undone"
    assert sandbox.call("pkg.list_pkgs", **{kind: place}) == {}


def test_a_service_is_started_watched_and_undone(sandbox, tools):
    sandbox.configure(drift="report")
    status, enabled = (f"jexec -l www service nginx {verb}" for verb in ("onestatus", "enabled"))
    tools.answer(status, status=1)
    tools.answer(enabled, status=1)
    tools.answer("jexec -l www service nginx onestart", then={status: ""})
    tools.answer("jexec -l www service nginx rcvar", '# nginx\nnginx_enable="NO"\n')
    tools.answer("jexec -l www sysrc -s nginx nginx_enable=YES", then={enabled: ""})
    assert converge(sandbox, "service.running", "nginx", enable=True, jail="www") == {"nginx": True}
    assert sandbox.call("drift.status") == []
    tools.answer(status, status=1)
    assert [(each["kind"], each["name"]) for each in sandbox.call("drift.status")] == [("jail www: service", "nginx")]
    undoing = ["jexec -l www sysrc -s nginx nginx_enable=NO", "jexec -l www service nginx onestop"]
    for command in undoing:
        tools.answer(command)
    sandbox.call("journal.undo", "last")
    assert [command for command, _ in tools.ran if command in undoing] == undoing


@pytest.mark.parametrize(
    ("kind", "pw"), [("jail", "jexec -l www pw"), ("chroot", "chroot {} pw"), ("root", "pw -R {}")]
)
def test_accounts_are_read_from_its_files_and_changed_with_pw(sandbox, tools, jail, kind, pw):
    there, pw = {kind: "www" if kind == "jail" else str(jail)}, pw.format(jail)
    info = sandbox.call("user.info", "root", **there)
    assert (info["fullname"], info["groups"]) == ("Charlie &", ["wheel"])
    tools.answer(f"{pw} usermod -n root -H 0")
    assert sandbox.state("user.present", "root", password="$6$a$b", createhome=False, **there)["changes"]
    assert tools.ran[-1] == (f"{pw} usermod -n root -H 0", "$6$a$b\n")


@pytest.mark.parametrize("state", ["pkg.removed", "service.dead", "user.absent", "group.absent"])
def test_a_jail_that_is_down_has_nothing_to_say_yet(sandbox, tools, state):
    tools.answer("jls -j db path", status=1, errors='jls: jail "db" not found\n')
    results = [sandbox.state(state, "nginx", jail="db", test=test) for test in (True, False)]
    assert [each["result"] for each in results] == [None, False]
    assert all("The jail db is not running" in each["comment"] for each in results)
