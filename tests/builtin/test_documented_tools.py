"""apk and FreeBSD's tools, which Debian does not package, played from what their manuals say they print."""

import os

import pytest

from natron.builtin.accounts.providers.pw import FreeBsdPw
from natron.builtin.service.providers.scripts import FreeBsdRc
from natron.errors import NatronError
from natron.grains import distribution, hardware, interfaces, network, storage, virtual
from natron.host.shell import Shell
from tests.support.played import Tools, converge


@pytest.fixture
def tools(monkeypatch):
    tools = Tools()
    monkeypatch.setattr(Shell, "run", tools.run)
    return tools


@pytest.fixture
def freebsd(sandbox):
    sandbox.configure(grains={"kernel": "FreeBSD", "os_family": "FreeBSD"}, pkg_lock_timeout=0)
    return sandbox


def test_apk(sandbox, tools):
    sandbox.configure(grains={"os_family": "Alpine"})
    listing = "apk info --verbose"
    tools.answer(listing, "musl-1.2.4-r2\npy3-yaml-6.0.1-r3\n")
    tools.answer("apk info -e nginx", status=1)
    tools.answer("apk update", "OK: 20077 distinct packages available\n")
    offers = "  1.24.0-r7:\n    /srv/main\n  1.26.1-r0:\n    /srv/main\n  9.0-r0:\n    @edge /srv/edge\n"
    tools.answer("apk policy nginx", f"nginx policy:\n{offers}")
    tools.answer("apk add nginx")
    tools.answer("apk version --test 1.24.0-r7 1.26.1-r0", "<\n")
    tools.answer("apk version --test 1.26.1-r0 1.24.0-r7", ">\n")
    tools.answer("apk add nginx=1.24.0-r7", then={listing: "musl-1.2.4-r2\nnginx-1.24.0-r7\npy3-yaml-6.0.1-r3\n"})
    assert converge(sandbox, "pkg.installed", "nginx", version="1.24.*") == {"nginx": {"old": "", "new": "1.24.0-r7"}}
    assert [command for command, _ in tools.ran if " add " in command] == ["apk add nginx=1.24.0-r7", "apk add nginx"]
    assert sandbox.call("pkg.latest_version", "nginx") == "1.26.1-r0"
    tools.answer("apk upgrade --simulate", "(1/1) Upgrading nginx (1.24.0-r7 -> 1.26.1-r0)\nOK: 9 MiB in 3 packages\n")
    assert sandbox.call("pkg.list_upgrades") == {"nginx": "1.26.1-r0"}
    tools.answer("apk info --who-owns -- /usr/bin/x", "/usr/bin/x is owned by py3-yaml-6.0.1-r3\n")
    assert sandbox.call("pkg.owner", "/usr/bin/x") == "py3-yaml"
    tools.answer("apk del --simulate musl")
    tools.answer("apk del --simulate nginx", "(1/2) Purging nginx (1.24.0-r7)\n(2/2) Purging py3-yaml (6.0.1-r3)\n")
    assert sandbox.state("pkg.removed", "nginx", test=True)["changes"].keys() == {"nginx", "py3-yaml"}
    tools.answer("apk del musl", "World updated, but the following packages are not removed due to:\n  musl: nginx\n")
    assert "did not remove: musl" in sandbox.state("pkg.removed", "musl")["comment"]
    tools.answer("apk del nginx", then={listing: "musl-1.2.4-r2\npy3-yaml-6.0.1-r3\n"})
    assert converge(sandbox, "pkg.removed", "nginx") == {"nginx": {"old": "1.24.0-r7", "new": ""}}


def test_freebsd_pkg(freebsd, tools):
    listing, locks = "pkg query -a '%n %v'", "pkg query -e '%k = 1' %n"
    tools.answer(listing, "pkg 1.21.3\n")
    tools.answer("pkg query %n www/nginx", status=1)
    tools.answer("pkg rquery -U %n www/nginx", "nginx\n")
    tools.answer("pkg rquery -U '%n %v' nginx", "nginx 1.26.2_5,3\n")
    tools.answer("pkg update", "All repositories are up to date.\n")
    tools.answer("pkg install -n -U nginx", "New packages to be INSTALLED:\n\tnginx: 1.26.2_5,3 [FreeBSD]\n", 1)
    tools.answer("pkg delete -n nginx", "Installed packages to be REMOVED:\n\tnginx: 1.26.2_5,3\n", 1)
    tools.answer("pkg query %n devel/py-yaml", status=1)
    tools.answer("pkg rquery -U %n devel/py-yaml", "py310-yaml\npy311-yaml\n")
    assert "Name one of py310-yaml, py311-yaml" in freebsd.state("pkg.installed", "devel/py-yaml")["comment"]
    tools.answer("pkg install -y -U nginx", then={listing: "nginx 1.26.2_5,3\npkg 1.21.3\n"})
    assert converge(freebsd, "pkg.installed", "www/nginx") == {"nginx": {"old": "", "new": "1.26.2_5,3"}}
    assert freebsd.state("pkg.installed", "nginx", version="1.26.2_5,3")["changes"] == {}
    tools.answer(locks)
    tools.answer("pkg lock -y nginx", then={locks: "nginx\n"})
    assert converge(freebsd, "pkg.held", "nginx")
    tools.answer("pkg upgrade -U -n", "Installed packages to be UPGRADED:\n\tpkg: 1.21.3 -> 2.0.6 [FreeBSD]\n", 1)
    assert freebsd.call("pkg.list_upgrades") == {"pkg": "2.0.6"}
    busy = "pkg: Cannot get an advisory lock on a database, it is locked by another process\n"
    tools.answer("pkg delete -y nginx", status=1, errors=busy)
    assert "still locked" in freebsd.state("pkg.removed", "nginx")["comment"]
    tools.answer("pkg delete -y nginx", then={listing: "pkg 1.21.3\n"})
    assert converge(freebsd, "pkg.removed", "nginx") == {"nginx": {"old": "1.26.2_5,3", "new": ""}}


def test_freebsd_rc(freebsd, tools, monkeypatch):
    freebsd.configure(providers={"service": "freebsd"})
    freebsd.write("work/mysql-server", "").chmod(0o755)
    monkeypatch.setattr(FreeBsdRc, "folders", [str(freebsd.work)])
    status, enabled = "service mysql-server onestatus", "service mysql-server enabled"
    tools.answer(status, "mysql is not running.\n", 1)
    tools.answer(enabled, status=1)
    tools.answer("service mysql-server onestart", "Starting mysql.\n", then={status: "mysql is running as pid 9.\n"})
    tools.answer("service mysql-server rcvar", '# mysql\n#\nmysql_enable="NO"\n#   (default: "")\n\n')
    tools.answer("sysrc -s mysql-server mysql_enable=YES", "mysql_enable:  -> YES\n", then={enabled: ""})
    assert converge(freebsd, "service.running", "mysql-server", enable=True) == {"mysql-server": True}


def test_pw(freebsd, tools, monkeypatch):
    passwords = freebsd.write(
        "work/master.passwd", "# comment\nroot:*LOCKED*$6$x:0:0:staff:0:1893456000:C:/root:/bin/sh\n"
    )
    monkeypatch.setattr(FreeBsdPw, "password_file", str(passwords))
    info = freebsd.call("shadow.info", "root")
    assert (info["expire"], info["loginclass"]) == (21915, "staff")
    expected = [
        ("pw useradd -n natron-test -u 4000 -G wheel -c 'A B' -L staff -m", None),
        ("pw usermod -n root -H 0", "$6$x\n"),
        ("pw usermod -n root -e 01-06-2031", None),
        ("pw groupadd -n natron-test -g 4000", None),
        ("pw groupmod -n natron-test -M a,b", None),
        ("pw userdel -n natron-test -r", None),
    ]
    for command, _ in expected:
        tools.answer(command)
    freebsd.call("user.add", "natron-test", uid=4000, groups=["wheel"], fullname="A B", loginclass="staff")
    freebsd.call("shadow.unlock_password", "root")
    freebsd.call("shadow.set_expire", "root", "2031-06-01")
    freebsd.call("group.add", "natron-test", 4000)
    freebsd.call("group.members", "natron-test", "a,b")
    freebsd.call("user.delete", "natron-test", remove=True)
    assert tools.ran == expected
    result = freebsd.state("user.present", "root", loginclass="staff", maxdays=30, createhome=False)
    assert result["changes"] == {} and "ignored: maxdays" in result["warnings"][0]


def test_sysrc(freebsd, tools):
    query, default = "sysrc -j www -v -i sshd_enable", "/etc/defaults/rc.conf: sshd_enable: NO\n"
    tools.answer(query, default)
    tools.answer("sysrc -j www sshd_enable=YES", then={query: "/etc/rc.conf: sshd_enable: YES\n"})
    changes = converge(freebsd, "sysrc.managed", "sshd_enable", value=True, jail="www")
    assert changes["new"] == {"/etc/rc.conf": {"sshd_enable": "YES"}}
    tools.answer("sysrc -j www -x sshd_enable", then={query: default})
    assert converge(freebsd, "sysrc.absent", "sshd_enable", jail="www")["old"] == changes["new"]
    tools.answer("sysrc -v -i -a", "/etc/rc.conf: a: x: y\n  z\n/etc/rc.conf.local: b: \n")
    assert freebsd.call("sysrc.get") == {"/etc/rc.conf": {"a": "x: y\n  z"}, "/etc/rc.conf.local": {"b": ""}}
    tools.answer("sysrc 'c=-p 22'", then={"sysrc -v -i c": "/etc/rc.conf: c: -p 22\n"})
    assert freebsd.call("sysrc.set", "c", ["-p", 22]) == {"/etc/rc.conf": {"c": "-p 22"}}
    tools.answer("sysrc -f /etc/other -x c")
    assert freebsd.call("sysrc.remove", "c", "/etc/other") == "c removed"
    tools.answer("sysrc -v -i unset", status=1)
    assert freebsd.call("sysrc.get", "unset") is None
    tools.answer("sysrc -v -i a", status=1, errors="/etc/rc.conf: 3: Syntax error: Unterminated quoted string\n")
    assert "3: Syntax error" in freebsd.state("sysrc.absent", "a")["comment"]
    assert "not a valid rc.conf variable" in freebsd.state("sysrc.managed", "a+", value="x")["comment"]
    assert "between double quotes" in freebsd.state("sysrc.managed", "a", value='say "x"')["comment"]


def test_jail(freebsd, tools, monkeypatch):
    freebsd.configure(providers={"service": "freebsd"})
    running = "jls -nq jid name host.hostname"
    others = "jid=1 name=www2 host.hostname=www2.example.org\n"
    tools.answer(running, others)
    tools.answer("jls -nq", others)
    assert freebsd.call("jail.status", "www2") and not freebsd.call("jail.status", "www")
    fstab = freebsd.write("work/fstab", "# ports\n/usr/ports /jails/www/usr/ports nullfs ro\n")
    tools.answer("jail -e ' '", f'name=www persist exec.start="/bin/sh /etc/rc","echo \\"x\\"" mount.fstab={fstab}\n')
    config = freebsd.call("jail.show_config", "www")
    assert (config["persist"], config["exec.start"]) == (True, '/bin/sh /etc/rc,echo "x"')
    [entry] = freebsd.call("jail.fstab", "www")
    assert (entry["fstype"], entry["pass"]) == ("nullfs", "0")
    tools.answer("service jail onestart www", 'Starting jails: cannot start jail  "www": \njail: www: no such path\n')
    with pytest.raises(NatronError, match="no such path"):
        freebsd.call("jail.start", "www")
    tools.answer("service jail onestart www", then={running: f'{others}jid=2 name=www host.hostname=""\n'})
    assert freebsd.call("jail.start", "www") and freebsd.call("jail.status", 2)
    tools.answer("service jail onerestart www")
    assert freebsd.call("jail.restart", "www") is True
    tools.answer("service jail enabled")
    tools.answer("sysrc -n -i jail_list", "www www2\n")
    assert freebsd.call("jail.is_enabled") and freebsd.call("jail.get_enabled") == ["www", "www2"]
    tools.answer("sysrc -n -i jail_list", "\n")
    tools.answer("sysrc -n -i jail_conf", f"{fstab}\n")
    tools.answer(f"jail -f {fstab} -e ' '", "name=www\nname=db\n")
    tools.answer("service jail onestart", "Starting jails:jail: db: no such path\n.\n")
    tools.answer("service jail onestop", "Stopping jails: www.\n")
    for function, problem in (("jail.start", "start db"), ("jail.stop", "stop www")):
        with pytest.raises(NatronError, match=f"Cannot {problem}"):
            freebsd.call(function)
    freebsd.write("work/jail", "").chmod(0o755)
    monkeypatch.setattr(FreeBsdRc, "folders", [str(freebsd.work)])
    assert freebsd.call("service.status", "jail") is False
    tools.answer("sysrc -n -i jail_list", "www www2\n")
    assert freebsd.call("service.status", "jail") is True
    tools.answer("sysctl security.jail", "security.jail.jailed: 0\nsecurity.jail.param.path: 1024\n")
    assert freebsd.call("jail.sysctl")["security.jail.param.path"] == "1024"


IFCONFIG = """\
vtnet0: flags=1008843<UP,BROADCAST,RUNNING,SIMPLEX,MULTICAST,LOWER_UP> metric 0 mtu 1500
\tether 58:9c:fc:00:00:01
\tinet 192.0.2.10 netmask 0xffffff00 broadcast 192.0.2.255
\tinet6 fe80::1%vtnet0 prefixlen 64 scopeid 0x1
\tstatus: active
tun0: flags=8010<POINTOPOINT,MULTICAST> metric 0 mtu 1500
\tinet 198.51.100.2 --> 198.51.100.1 netmask 0xffffffff
"""
GEOM = "Geom name: ada0\nProviders:\n1. Name: ada0\n   Mediasize: 1073741824 (1.0G)\n   rotationrate: 0\n"


def test_freebsd_grains(tools, monkeypatch):
    monkeypatch.setattr(
        os, "uname", lambda: os.uname_result(("FreeBSD", "www", "14.2-RELEASE", "FreeBSD 14.2", "amd64"))
    )
    sysctls = {"kern.vm_guest": "bhyve", "security.jail.jailed": 1, "hw.physmem": 2**31, "vm.swap_total": 0}
    for name, value in sysctls.items():
        tools.answer(f"sysctl -n {name}", f"{value}\n")
    tools.answer("freebsd-version -u", "14.1-RELEASE-p5\n")  # A jail's own release may be older than the kernel.
    tools.answer("kenv", 'smbios.system.maker="FreeBSD"\nsmbios.system.uuid="AB-CD"\n')
    tools.answer("ifconfig -a", IFCONFIG)
    tools.answer("geom disk list", GEOM)
    tools.answer("route -n get -inet default", "   route to: default\n    gateway: 192.0.2.1\n  interface: vtnet0\n")
    tools.answer("route -n get -inet6 default", status=1, errors="route: route has not been found\n")
    groups = (distribution.release, virtual.platform, hardware.memory, hardware.firmware, storage.disks)
    found = {}
    for group in (*groups, network.addresses, network.gateways):
        found |= group(None)
    expected = {
        "os": "FreeBSD",
        "os_family": "FreeBSD",
        "osrelease": "14.1",
        "osfinger": "FreeBSD-14",
        "osarch": "amd64",
    }
    expected |= {"virtual": "bhyve", "virtual_subtype": "jail", "mem_total": 2048, "uuid": "ab-cd", "ssds": ["ada0"]}
    expected |= {"ipv4": ["192.0.2.10", "198.51.100.2"], "ipv6": ["fe80::1"], "ip4_gw": "192.0.2.1", "ip6_gw": False}
    assert {key: found[key] for key in expected} == expected
    assert interfaces.list_interfaces()["tun0"]["up"] is False


@pytest.mark.parametrize(
    ("function", "system"),
    [
        ("chocolatey.installed", "Windows"),
        ("reg.present", "Windows"),
        ("win_pki.import_cert", "Windows"),
        ("macpackage.installed", "macOS"),
    ],
)
def test_states_of_other_systems_say_so(sandbox, function, system):
    result = sandbox.apply(f"x: {{{function}: []}}")["x"]
    assert result["result"] is False and f"it is for {system}" in result["comment"]
