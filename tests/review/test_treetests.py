"""`natron test`, run inside a throwaway Debian root that stands for the user's machine, and the pytest fixtures."""

import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from natron.sdk import NatronError
from natron.testing import StateTree
from tests.support.chroot import DebianRoot
from tests.support.daemons import IMAGE, engine_root
from tests.support.master import until

PAGE = (Path(__file__).parents[2] / "docs/how-to/testing.md").read_text()
EXAMPLE = dict(re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", PAGE, re.S | re.M))
NATRON = f"{sys.executable} -m natron"
PING = "{module_and_function: test.true, assertion: assertTrue}"
LISTENER = """
    import select, socket
    places = [(socket.AF_UNIX, name) for name in ("/srv/d.sock", "/run/d.sock", "\\0d")]
    places.append((socket.AF_INET, ("", 4000)))
    servers = [socket.create_server(name, family=family) for family, name in places]
    open("/srv/listening", "w")
    select.select(servers, [], [])
    open("/srv/reached", "w")
"""
REFUSED = """
    import ctypes, errno, socket, time
    for name in ("/srv/d.sock", "/run/d.sock", "\\0d"):
        assert socket.socket(socket.AF_UNIX).connect_ex(name)
    assert socket.socket().connect_ex(("127.0.0.1", 4000)) == errno.ECONNREFUSED
    libc = ctypes.CDLL(None, use_errno=True)
    assert libc.delete_module(b"no_such_module", 0) and ctypes.get_errno() in (errno.EPERM, errno.ENOSYS)
    try:
        time.clock_settime(time.CLOCK_REALTIME, time.time())
    except PermissionError:
        print("all refused")
"""


@pytest.fixture(scope="module")
def machine():
    with DebianRoot("systemd", nests=True) as root:
        yield root


def run(machine, files, words=""):
    """The exit status, and the cases as (suite, name, status) with their messages."""
    machine.sh("rm -rf /site")
    for path, text in files.items():
        machine.write(f"/site/salt/{path}", text)
    said = machine.sh(f"cd /site; {NATRON} test --file-root salt --out json {words} 2>&1 && echo 0 || echo $?")
    output, _, status = said.rpartition("\n")
    assert output.startswith("{"), said
    cases = json.loads(output)["cases"]
    return int(status), {(each["suite"], each["name"], each["status"]): each["message"] for each in cases}


def not_passed(cases):
    return {key: message for key, message in cases.items() if key[2] != "passed"}


def succeeding(**scripts):
    calls = {name: {"module_and_function": "cmd.retcode", "args": [script]} for name, script in scripts.items()}
    keys = {"kwargs": {"python_shell": True}, "assertion": "assertEqual", "expected_return": 0}
    return "#!json\n" + json.dumps({name: call | keys for name, call in calls.items()})


@pytest.mark.system
def test_the_manuals_example_passes_and_leaves_nothing(machine):
    for path, text in EXAMPLE.items():
        machine.write(f"/manual/{path}", text)
    command, shown = re.search(r"```sh\nnatron (.*?)\n```\s*```text\n(.*?)\n```", PAGE, re.S).groups()
    with machine.unaltered():
        assert machine.sh(f"cd /manual; {NATRON} {command}") == shown
    assert ElementTree.fromstring(machine.read("/manual/results.xml")).get("tests") == "6"
    assert not machine.succeeds("id app || test -e /etc/app.conf || ls /tmp/natron-test-*")


@pytest.mark.system
def test_states_cannot_change_the_machine(machine):
    # Markers first: nothing below is tried unless the root has namespaces of its own.
    own = {kind: machine.sh(f"readlink /proc/self/ns/{kind}") for kind in ("user", "mnt", "pid", "net", "uts", "ipc")}
    apart = succeeding(**{kind: f"test $(readlink /proc/self/ns/{kind}) != '{name}'" for kind, name in own.items()})
    status, cases = run(machine, {"m.sls": "/marker: file.managed", "saltcheck-tests/m.tst": apart}, "m")
    assert (status, len(cases), machine.succeeds("test -e /marker")) == (0, 8, False)

    machine.write("/srv/listen.py", LISTENER)
    machine.write("/srv/refused.py", REFUSED)
    machine.sh(f"{sys.executable} /srv/listen.py >/dev/null 2>&1 &")
    until(lambda: machine.succeeds("test -e /srv/listening"))
    look = "hostname; cat /proc/mounts /proc/sys/net/ipv4/ip_forward; ip -o addr; ls -lR /srv /dev/shm"
    before = machine.sh(look)
    states = """
        /mnt/scratch: {mount.mounted: [device: tmpfs, fstype: tmpfs, mkmnt: true]}
        /srv/listen.py: file.absent
        ip addr add 192.0.2.1/32 dev lo; hostname other; touch /dev/shm/done: {cmd.run: [creates: /dev/shm/done]}
        setsid sleep 987 >/dev/null 2>&1 & touch /run/started: {cmd.run: [creates: /run/started]}
    """
    tests = succeeding(
        kernel_and_sockets=f"{sys.executable} /srv/refused.py | grep refused",
        sysctl="! sysctl -w net.ipv4.ip_forward=1 | grep = && grep -x 0 /proc/sys/net/ipv4/ip_forward",
        locked="! mount -o remount,rw /proc/sys && ! umount /proc/sys && ! mount -o remount,rw /sys",
        no_other_proc="! unshare --pid --fork --mount-proc true && ! unshare --cgroup true",
        no_other_sys="! unshare --net mount -w -t sysfs sysfs /mnt",
        devices='! mknod /dev/nothing c 1 3 && test -z "$(find /dev -type b)" && ! mountpoint /dev/null',
        own_things="mountpoint /mnt/scratch && test $(hostname) = other && pgrep -f '^sleep 987'",
    )
    with machine.unaltered():
        status, cases = run(machine, {"s.sls": states, "saltcheck-tests/s.tst": tests}, "s")
    assert not_passed(cases) == {}
    assert (status, len(cases)) == (0, 15)
    assert machine.sh(look) == before
    assert not machine.succeeds("pgrep -f '^sleep 987'")


@pytest.mark.system
def test_what_fails_is_reported_with_secrets_masked(machine):
    files = {
        "a/init.sls": """
            include: [b]
            <again>: {cmd.run: [name: 'echo {{ pillar.password }} {{ grains.role }}']}
            idle: {service.running: [name: systemd-networkd, enable: true]}
        """,
        "a/other.sls": "other: test.nop",
        "a/saltcheck-tests/other.tst": f"other: {PING}",
        "a/saltcheck-tests/extra.tst": "leak: {module_and_function: pillar.items, assertion: assertEmpty}",
        "b/init.sls": "b: test.nop",
        "a/saltcheck-tests/init.tst": succeeding(enabled="systemctl is-enabled systemd-networkd"),
        "b/saltcheck-tests/init.tst": "own: {module_and_function: own.answer, assertion: assertTrue}",
        "_modules/own.py": "def answer(): return True",
        "../grains.yaml": "role: web",
    }
    status, cases = run(machine, files, "a --grains grains.yaml --pillar '{password: hunter2-x}' --junit j.xml")
    found = {(suite, name.partition(":")[0], status): text for (suite, name, status), text in not_passed(cases).items()}
    assert (status, ("saltcheck", "own", "passed") in cases) == (1, True)
    assert list(found) == [
        ("apply", "idle", "skipped"),
        ("second apply", "<again>", "failed"),
        ("second apply", "idle", "skipped"),
        ("saltcheck", "leak", "failed"),
        ("saltcheck", "a/saltcheck-tests/other.tst", "skipped"),
    ]
    assert " web" in found["second apply", "<again>", "failed"]
    assert "hunter2" not in f"{cases}{machine.read('/site/j.xml')}"
    assert ElementTree.fromstring(machine.read("/site/j.xml")).get("failures") == "2"


@pytest.mark.system
@pytest.mark.parametrize(
    ("state", "words", "message"),
    [
        ("", "a", "no states"),
        pytest.param("a: test.nop", "a --tests a.typo", "no test file", marks=pytest.mark.platforms),
        pytest.param("a: test.nop", "typo", "typo", marks=pytest.mark.platforms),
        pytest.param("a: test.nop", "", "No Top file", marks=pytest.mark.platforms),
        pytest.param("kill -9 $PPID: cmd.run", "a", "cut short", marks=pytest.mark.platforms),
    ],
)
def test_an_empty_or_broken_run_is_no_pass(machine, state, words, message):
    status, cases = run(machine, {"a.sls": state}, words)
    [(key, text)] = not_passed(cases).items()
    assert (status, key[2], message in text) == (1, "failed", True)


@pytest.mark.system
def test_it_refuses_where_it_cannot_isolate(machine):
    machine.write("/refusing/a.sls", "/marker: file.managed")
    machine.write("/refusing/j.xml", "<testsuites/>")
    command = f"setpriv --bounding-set -sys_admin {NATRON} test a --file-root /refusing --junit /refusing/j.xml"
    said = machine.sh(f"{command} 2>&1 || echo status $?")
    assert said.startswith("Cannot make a throwaway root, so nothing was applied\nThe kernel would not")
    assert said.endswith("status 64") and not machine.succeeds("test -e /marker")
    assert ElementTree.fromstring(machine.read("/refusing/j.xml")).get("failures") == "1"


BARE = {
    "a.sls": "/etc/made: {file.managed: [source: 'salt://text', makedirs: true]}",
    "text": "text",
    "saltcheck-tests/a.tst": "a: {module_and_function: file.directory_exists, args: [/site], assertion: assertFalse}",
}


@pytest.mark.system
@pytest.mark.platforms
def test_a_folder_needs_no_python_and_its_links_lead_nowhere_outside(machine):
    machine.sh("mkdir -p /bare/tmp /outside; ln -s /outside /bare/run")
    status, cases = run(machine, BARE, "a --root /bare")
    assert (status, not_passed(cases), len(cases)) == (0, {}, 3)
    assert machine.sh("find /bare /outside | sort").split() == ["/bare", "/bare/run", "/bare/tmp", "/outside"]


@pytest.mark.system
@pytest.mark.platforms
def test_an_image_needs_no_python_and_its_container_is_removed():
    with engine_root() as root:
        status, cases = run(root, BARE, f"a --image {IMAGE}")
        assert (status, not_passed(cases), len(cases)) == (0, {}, 3)
        assert root.sh("podman ps --all --quiet") == "" and not root.succeeds("test -e /etc/made")


@pytest.mark.system
@pytest.mark.platforms
def test_packages_come_only_from_the_hosts_that_are_named():
    with DebianRoot("systemd", nests=True) as root:
        folder = root.offer("hello")
        root.sh(f"""
            rm /etc/apt/sources.list.d/* /var/lib/apt/lists/*Packages*
            echo 'deb [trusted=yes] http://mirror.test:8099/ ./' > /etc/apt/sources.list
            echo 127.0.0.1 mirror.test >> /etc/hosts
            {sys.executable} -m http.server -d {folder} 8099 >/dev/null 2>&1 &
        """)
        until(lambda: root.succeeds("ss -ltn | grep :8099"))
        fetch = "/usr/lib/apt/apt-helper download-file http://mirror.test:8098/Release /tmp/r"
        tunnel = (
            "import http.client as h, os; c = h.HTTPConnection(os.environ['https_proxy'][7:]);"
            "c.set_tunnel('mirror.test', 8099); c.request('GET', '/Release');"
            "assert b'Codename' in c.getresponse().read()"
        )
        tests = succeeding(hello="hello", other=f"! {fetch}", tunnel=f'{sys.executable} -c "{tunnel}"')
        download = "/r: {file.managed: [source: 'http://mirror.test:8099/Release', skip_verify: true]}"
        files = {"a.sls": f"hello: pkg.installed\n{download}", "saltcheck-tests/a.tst": tests}
        status, cases = run(root, files, "a --allow-host mirror.test:8099")
        assert (status, list(not_passed(cases))) == (0, [("run", "mirror.test:8098", "skipped")]), cases
        assert not root.succeeds("command -v hello")


@pytest.mark.system
@pytest.mark.platforms
def test_each_minion_of_a_fleet_gets_a_root_with_the_trees_links_and_pillar(machine):
    fleet = {name: {"id": name, "os": "Debian", "role": name[:-1]} for name in ("web1", "web2", "db1")}
    machine.write("/fleet/grains.json", json.dumps(fleet))
    machine.write("/fleet/pillar/top.sls", "base: {'G@role:web': [web]}")
    machine.write("/fleet/pillar/web.sls", "word: {{ grains.id }}")
    machine.write("/fleet/salt/top.sls", "base: {'web*': [formula]}")
    machine.write("/fleet/formula/files/real", "text")
    machine.write("/fleet/formula/init.sls", "/o/{{ pillar.word }}: {file.recurse: [source: 'salt://formula/files']}")
    machine.write("/fleet/formula/saltcheck-tests/init.tst", succeeding(alone="test $(cat /o/*/link) = text"))
    machine.sh("cd /fleet; ln -s ../formula salt/formula; ln -s real formula/files/link")
    command = f"cd /fleet; {NATRON} test --file-root salt --pillar-root pillar --grains grains.json"
    assert "choose among them with --target" in machine.sh(f"{command} 2>&1 || true")
    assert machine.sh(f"{command} --target 'web*'").splitlines() == [
        *(f"{name} {suite}: 1 passed" for name in ("web1", "web2") for suite in ("apply", "second apply", "saltcheck")),
        "Passed",
    ]


def test_the_manuals_pytest_example_passes(tmp_path):
    for path, text in EXAMPLE.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    command = ["env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", sys.executable, "-m", "pytest", "-q"]
    assert "1 passed" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout


def test_a_tree_compiles_with_nothing_run(sandbox):
    sandbox.write("states/top.sls", "base: {'web*': [web]}")
    sandbox.write("states/web.sls", "@WORK@/f: {file.managed: [contents_pillar: word]}")
    sandbox.write("states/asks.sls", "a: {test.nop: [name: \"{{ salt['cmd.run']('touch @WORK@/ran') }}\"]}")
    sandbox.write("states/bad.sls", "/f: {file.managed: [source: 'salt://bad.j2', template: jinja]}")
    sandbox.write("states/bad.j2", "fine\n{{ nothing }}")
    sandbox.set_pillar({"word": "hi"})
    tree = StateTree(sandbox.root / "states", [sandbox.root / "pillar"])

    web = tree.compile(id="web1")
    assert (web.files, web.pillar) == ({f"{sandbox.work}/f": "hi\n"}, {"word": "hi"})
    assert "cmd.run was not run" in tree.compile("asks", allow_gaps=True).gaps[0]
    for names, message in [([], "no states"), (["asks"], "cmd.run"), (["bad"], r"bad\.j2:2"), (["typo"], "typo")]:
        with pytest.raises(NatronError, match=message):
            tree.compile(*names)
    with pytest.raises(LookupError):
        web.state("typo")
    assert list(sandbox.work.iterdir()) == []
