"""Services on Debian's real sysvinit and OpenRC tools, and on systemd's files. No init system is booted."""

import pytest

from natron.builtin.service.providers import systemd
from tests.support.chroot import DEBIAN_13, RELEASES, DebianRoot
from tests.support.services import DAEMON, RUNNING, ServiceContract, wait_for_log

pytestmark = pytest.mark.system

LSB_SCRIPT = """
    #!/bin/sh
    ### BEGIN INIT INFO
    # Provides: demo
    # Required-Start:
    # Required-Stop:
    # Default-Start: 2 3 4 5
    # Default-Stop: 0 1 6
    ### END INIT INFO
    daemon="start-stop-daemon --pidfile /run/demo.pid"
    case $1 in
        start) $daemon --start --background --make-pidfile --startas /usr/sbin/demod ;;
        stop) $daemon --stop --oknodo --retry 20 --remove-pidfile ;;
        restart) $0 stop; $0 start ;;
        reload|force-reload) $daemon --stop --signal HUP ;;
        status) $daemon --status ;;
    esac
"""
OPENRC_SCRIPT = """
    #!/sbin/openrc-run
    command=/usr/sbin/demod
    command_background=yes
    pidfile=/run/demo.pid
    extra_started_commands=reload
    stop() { start-stop-daemon --stop --retry 20 --pidfile $pidfile; }
    reload() { kill -HUP "$(cat $pidfile)"; }
"""


class TestSysVInit(ServiceContract):
    enabled = "ls /etc/rc2.d/S*demo"
    drift = "service demo stop; update-rc.d demo disable"

    @pytest.fixture(scope="class")
    @classmethod
    def machine(cls):
        with DebianRoot() as root:
            root.write("/usr/sbin/demod", DAEMON, 0o755)
            root.write("/etc/init.d/demo", LSB_SCRIPT, 0o755)
            root.write("/etc/init.d/doomed", "#!/bin/sh\necho the port is taken; exit 1\n", 0o755)
            yield root

    def test_reloads_and_listings(self, machine):
        machine.sh("service demo stop; : > /tmp/demo.log")
        assert machine.call("service.try_restart", "demo") == "not running"
        assert {"demo", "doomed"} <= set(machine.call("service.get_all"))
        assert "demo" not in machine.call("service.get_running")
        machine.sh("service demo start")
        wait_for_log(machine, "started")
        assert "demo" in machine.call("service.get_running")
        for times, function in enumerate(("service.reload", "service.force_reload"), 1):
            assert machine.call(function, "demo") is True
            wait_for_log(machine, "started", *["reloaded"] * times)
        assert machine.call("service.try_restart", "demo") == "restarted"
        wait_for_log(machine, "started", "reloaded", "reloaded", "started")
        machine.sh(self.drift)

    def test_a_dry_run_expects_each_change_once(self, machine):
        machine.sh("service demo stop; rm -f /etc/rc?.d/*demo")
        steps = ["running", "running", "enabled", "enabled", "dead", "dead", "disabled", "disabled"]
        sls = "\n".join(f"s{at}: {{service.{step}: [name: demo]}}" for at, step in enumerate(steps))
        assert [each["result"] for each in machine.apply(sls, test=True).values()] == [None, True] * 4
        assert [bool(each["changes"]) for each in machine.apply(sls).values()] == [True, False] * 4

    def test_a_script_that_only_claims_to_start_fails(self, machine):
        machine.write("/etc/init.d/liar", '#!/bin/sh\ntest "$1" = start\n', 0o755)
        result = machine.state("service.running", "liar")
        assert result["result"] is False and "is not running after its start succeeded" in result["comment"]


class TestOpenRc(ServiceContract):
    enabled = "rc-update show default | grep -w demo"
    drift = "rc-service demo stop; rc-update del demo default"
    release = None

    @pytest.fixture(scope="class")
    @classmethod
    def machine(cls):
        with DebianRoot("openrc", release=cls.release) as root:
            root.sh(
                "rm -f /etc/runlevels/*/* /etc/init.d/*; mkdir -p /run/openrc; echo default > /run/openrc/softlevel"
            )
            root.write("/usr/sbin/demod", DAEMON, 0o755)
            root.write("/etc/init.d/demo", OPENRC_SCRIPT, 0o755)
            root.write("/etc/init.d/doomed", "#!/sbin/openrc-run\nstart() { echo the port is taken; false; }\n", 0o755)
            yield root


@pytest.mark.platforms
class TestNewerOpenRc(TestOpenRc):
    release = DEBIAN_13

    def test_a_crashed_daemon_is_revived_or_marked_stopped(self, machine):
        crash = "kill -9 $(cat /run/demo.pid); while pgrep -x demod; do sleep 0.05; done"
        machine.sh(f"rc-service demo start; {crash}")
        machine.check_converges(("service.running", "demo"), holds=RUNNING)
        machine.sh(crash)
        machine.check_converges(("service.dead", "demo"), holds="rc-service demo status | grep stopped")


UNIT = "[Service]\nExecStart=true\n[Install]\nWantedBy=default.target\n"


@pytest.fixture(scope="module", params=RELEASES)
def units(request):
    with DebianRoot("systemd", release=request.param) as root:
        yield root


def test_units_are_enabled_and_masked_while_systemd_is_not_running(units):
    units.write("/lib/systemd/system/demo.service", UNIT)
    units.check_life_cycle(
        ("service.running", "demo", {"enable": True}),
        holds="systemctl is-enabled demo",
        drift="systemctl disable demo",
        absent=("service.dead", "demo", {"enable": False}),
    )
    masked = "systemctl is-enabled demo | grep masked"
    units.check_life_cycle(("service.masked", "demo"), holds=masked, absent=("service.unmasked", "demo"))
    assert units.call("service.offline") and "demo" in units.call("service.get_disabled")
    assert units.state("service.enabled", "nonesuch")["result"] is False
    assert units.call("service.mask", "demo") is True and units.succeeds(masked)
    assert units.call("service.unmask", "demo") is True and not units.succeeds(masked)
    assert "systemd-journald" in (static := units.call("service.get_static")) and "demo" not in static


def test_a_phrase_for_a_name_is_no_service_to_stop(units):
    result = units.state("service.dead", "stop demo")
    assert result["result"] is True and "Give it a 'name'" in result["warnings"][0]


def test_a_running_systemd_against_a_stand_in(sandbox, monkeypatch):
    script = '#!/bin/sh\necho "$@" >> @WORK@/calls; echo Id=demo.service; echo After=a.target b.socket\n'
    sandbox.write("bin/systemctl", script).chmod(0o755)
    monkeypatch.setenv("PATH", str(sandbox.root / "bin"), prepend=":")
    monkeypatch.setattr(systemd, "BOOTED", str(sandbox.work))
    sandbox.configure(providers={"service": "systemd"})
    assert sandbox.call("service.show", "demo") == {"Id": "demo.service", "After": ["a.target", "b.socket"]}
    assert sandbox.call("service.systemctl_reload") is True
    assert (sandbox.work / "calls").read_text() == "show -- demo.service\ndaemon-reload\n"


@pytest.mark.parametrize(
    ("name", "setup"),
    [
        ("indirect", "sed s/WantedBy=.*/Also=$unit/ $unit > indirect.service"),
        ("alias", "ln -s $unit alias.service"),
        ("for-linked", "mv $unit /opt; systemctl link /opt/$unit"),
    ],
)
def test_a_unit_is_switched_however_it_is_reached(units, name, setup):
    unit = f"for-{name.removeprefix('for-')}.service"
    units.write(f"/lib/systemd/system/{unit}", UNIT)
    units.sh(f"cd /lib/systemd/system; unit={unit}; {setup}")
    holds = f"systemctl is-enabled {unit} | grep -x enabled"
    units.check_life_cycle(("service.enabled", name), holds=holds, absent=("service.disabled", name))
    assert units.call("service.available", name)
