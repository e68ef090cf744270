"""Services on Debian's real sysvinit and OpenRC tools, and on systemd's files. No init system is booted."""

import pytest

from tests.support.chroot import DebianRoot
from tests.support.services import DAEMON, ServiceContract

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
        reload) $daemon --stop --signal HUP ;;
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

    def test_a_script_that_only_claims_to_start_fails(self, machine):
        machine.write("/etc/init.d/liar", '#!/bin/sh\ntest "$1" = start\n', 0o755)
        result = machine.state("service.running", "liar")
        assert result["result"] is False and "is not running after its start succeeded" in result["comment"]


class TestOpenRc(ServiceContract):
    enabled = "rc-update show default | grep -w demo"
    drift = "rc-service demo stop; rc-update del demo default"

    @pytest.fixture(scope="class")
    @classmethod
    def machine(cls):
        with DebianRoot("openrc") as root:
            root.sh(
                "rm -f /etc/runlevels/*/* /etc/init.d/*; mkdir -p /run/openrc; echo default > /run/openrc/softlevel"
            )
            root.write("/usr/sbin/demod", DAEMON, 0o755)
            root.write("/etc/init.d/demo", OPENRC_SCRIPT, 0o755)
            root.write("/etc/init.d/doomed", "#!/sbin/openrc-run\nstart() { echo the port is taken; false; }\n", 0o755)
            yield root


def test_units_are_enabled_and_masked_while_systemd_is_not_running():
    with DebianRoot("systemd") as root:
        root.write(
            "/lib/systemd/system/demo.service", "[Service]\nExecStart=true\n[Install]\nWantedBy=default.target\n"
        )
        root.check_life_cycle(
            ("service.running", "demo", {"enable": True}),
            holds="systemctl is-enabled demo",
            drift="systemctl disable demo",
            absent=("service.dead", "demo", {"enable": False}),
        )
        masked = "systemctl is-enabled demo | grep masked"
        root.check_life_cycle(("service.masked", "demo"), holds=masked, absent=("service.unmasked", "demo"))
        assert root.call("service.offline") and "demo" in root.call("service.get_disabled")
        assert root.state("service.enabled", "nonesuch")["result"] is False
