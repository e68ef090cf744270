"""Real systemd in a QEMU guest. It needs root, qemu-system-x86 and some minutes: `pytest tests/by_hand/systemd.py`."""

import pytest

from tests.support.guest import DebianGuest
from tests.support.packages import build_deb, index_debs
from tests.support.services import DAEMON, RUNNING, ServiceContract

pytestmark = [pytest.mark.system, pytest.mark.timeout(1200)]

UNITS = "/etc/systemd/system"
AT_BOOT = "[Install]\nWantedBy=multi-user.target\n"
DEMO = (
    f"[Unit]\nStartLimitIntervalSec=0\n[Service]\nExecStart=/usr/sbin/demod\nExecReload=kill -HUP $MAINPID\n{AT_BOOT}"
)
DOOMED = f"[Service]\nType=oneshot\nExecStart=sh -c 'echo the port is taken; sleep 1; exit 1'\n{AT_BOOT}"
SLEEPER = f"[Service]\nExecStart=sleep infinity\n{AT_BOOT}"


@pytest.fixture(scope="module")
def machine():
    with DebianGuest() as guest:
        guest.write("/usr/sbin/demod", DAEMON, 0o755)
        guest.write("/lib/systemd/system/demo.service", DEMO)
        guest.write("/lib/systemd/system/doomed.service", DOOMED)
        yield guest


class TestSystemd(ServiceContract):
    enabled = "systemctl is-enabled demo"
    drift = "systemctl disable --now demo"


def test_the_grains_name_systemd(machine):
    assert machine.call("grains.get", "init") == "systemd" and not machine.call("service.offline")


def test_a_unit_written_by_the_run_is_started_and_reread(machine):
    sls = r"""
        /etc/systemd/system/fresh.service.d/a.conf: {file.managed: [makedirs: True, contents: "[Service]\nNice=%d"]}
        /etc/systemd/system/fresh.service: {file.managed: [contents: "[Service]\nExecStart=sleep infinity"]}
        fresh: {service.running: [enable: True, watch: [file: /etc/systemd/system/fresh.service.d/a.conf]]}
    """
    for nice in (3, 7):
        assert machine.apply(sls % nice)["fresh"]["changes"] == {"fresh": True}
        assert machine.sh("sleep 1; ps -o ni= -p $(systemctl show -P MainPID fresh)") == str(nice)
        assert machine.apply(sls % nice)["fresh"]["changes"] == {}


def test_masks_are_set_obeyed_and_lifted(machine):
    machine.check_converges(("service.masked", "demo"), holds="systemctl is-enabled demo | grep -x masked")
    assert "is masked" in machine.state("service.running", "demo")["comment"]
    machine.check_converges(("service.unmasked", "demo"), holds="systemctl is-enabled demo | grep -x disabled")
    machine.call("service.mask", "demo", runtime=True)
    machine.check_converges(("service.running", "demo", {"unmask_runtime": True}), holds=RUNNING)


def test_instances_and_timers_are_services_too(machine):
    machine.write(f"{UNITS}/nap@.service", SLEEPER)
    machine.write(f"{UNITS}/tick.timer", f"[Timer]\nOnActiveSec=1d\nUnit=nap@later.service\n{AT_BOOT}")
    for name in ("nap@one", "tick.timer"):
        holds = f"systemctl is-active {name} && systemctl is-enabled {name}"
        machine.check_converges(("service.running", name, {"enable": True}), holds=holds)


def test_a_service_that_keeps_crashing_is_stopped(machine):
    machine.write(f"{UNITS}/flapping.service", "[Service]\nExecStart=false\nRestart=always\nRestartSec=1h\n")
    machine.sh("systemctl start flapping; until systemctl is-active flapping | grep activating; do sleep 1; done")
    machine.check_converges(
        ("service.dead", "flapping"), holds="systemctl is-active flapping | grep ^activ", after=False
    )


def test_a_settled_run_asks_systemd_once(machine):
    machine.sh("systemctl start demo")
    machine.write(
        "/usr/local/bin/systemctl", '#!/bin/sh\necho "$1" >> /tmp/asked\nexec /usr/bin/systemctl "$@"\n', 0o755
    )
    results = machine.apply(
        "up: {service.running: [names: [demo, dbus, systemd-journald]]}\ndoomed: {service.dead: []}"
    )
    machine.sh("rm /usr/local/bin/systemctl")
    assert all(result["result"] and not result["changes"] for result in results.values())
    assert machine.read("/tmp/asked") == "show\n"


def test_a_package_installs_outside_the_service_and_its_unit_is_seen(machine):
    postinst = f"cat /proc/self/cgroup > /tmp/cgroup; cat > /lib/systemd/system/packaged.service <<END\n{SLEEPER}END"
    build_deb(machine, "packaged", "1.0", postinst=postinst)
    index_debs(machine)
    results = machine.apply("""
        before: {service.dead: [name: packaged]}
        deb [trusted=yes] file:/srv/debs ./: {pkgrepo.managed: []}
        packaged: {pkg.installed: []}
        after: {service.running: [name: packaged, enable: True]}
    """)
    assert results["after"]["changes"] == {"packaged": True}, str(results)
    assert machine.sh("cat /tmp/cgroup").endswith(".scope")
