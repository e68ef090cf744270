"""What every service manager must pass.

A subclass gives the fixture `machine`, where the service `demo` runs `DAEMON` and the service `doomed` cannot start.
"""

DAEMON = """
    #!/bin/sh
    trap 'echo reloaded >> /tmp/demo.log' HUP
    trap exit TERM
    echo started >> /tmp/demo.log
    while :; do sleep 1 & wait $!; done
"""
RUNNING = "pgrep -x demod -r R,S,D"
WATCHING = """
    /etc/demo.conf: {file.managed: [contents: %s]}
    demo: {service.running: [enable: True, reload: %s, watch: [file: /etc/demo.conf]]}
"""


def wait_for_log(machine, *lines):
    machine.sh(f"for _ in $(seq 600); do [ $(wc -l < /tmp/demo.log) -lt {len(lines)} ] || break; sleep 0.1; done")
    assert machine.read("/tmp/demo.log").split() == list(lines)


class ServiceContract:
    enabled: str
    """A shell test of whether `demo` starts at boot."""
    drift: str
    """A script that stops and disables `demo`."""

    def test_a_service_has_a_full_life(self, machine):
        result = machine.check_life_cycle(
            ("service.running", "demo", {"enable": True, "restart": True, "unmask_runtime": True}),
            holds=f"{RUNNING} && {self.enabled}",
            drift=self.drift,
            absent=("service.dead", "demo", {"enable": False}),
            exists=f"{RUNNING} || {self.enabled}",
        )
        assert result["changes"] == {"demo": True} and "warnings" not in result

    def test_comments_are_those_that_scripts_look_for(self, machine):
        steps = [("running", True), ("dead", None), ("running", True), ("dead", False)]
        assert [machine.state(f"service.{fun}", "demo", enable=enable)["comment"] for fun, enable in steps] == [
            "Service demo has been enabled, and is running",
            "Service demo was killed",
            "Service demo is already enabled, and is running",
            "Service demo has been disabled, and is dead",
        ]

    def test_a_dry_run_expects_to_stop_a_service_that_an_earlier_state_may_bring(self, machine):
        sls = "before: service.dead\ninstall: cmd.run\nafter: service.dead"
        assert [result["result"] for result in machine.apply(sls, test=True).values()] == [True, None, None]

    def test_enabling_starts_nothing(self, machine):
        machine.check_life_cycle(
            ("service.enabled", "demo", {"enable": True}),
            holds=f"{self.enabled} && ! {RUNNING}",
            absent=("service.disabled", "demo", {"enable": False}),
        )

    def test_a_watched_change_starts_restarts_or_reloads_once(self, machine):
        machine.write("/tmp/demo.log", "")
        machine.apply(WATCHING % ("one", False))
        wait_for_log(machine, "started")
        machine.call("service.disable", "demo")  # Enabling it again must not swallow the restart.
        assert machine.apply(WATCHING % ("two", False), test=True)["demo"]["result"] is None
        machine.apply(WATCHING % ("two", False))
        wait_for_log(machine, "started", "started")
        assert machine.apply(WATCHING % ("three", True))["demo"]["comment"] == "Service reloaded"
        assert machine.apply(WATCHING % ("three", True))["demo"]["changes"] == {}
        wait_for_log(machine, "started", "started", "reloaded")
        machine.sh(self.drift)

    def test_failures_give_their_reason(self, machine):
        with machine.unaltered():
            missing = machine.state("service.running", "nonesuch", enable=True)
            assert (missing["result"], missing["comment"]) == (False, "The named service nonesuch is not available")
            assert machine.state("service.running", "nonesuch", test=True)["result"] is None
            assert machine.state("service.dead", "nonesuch")["result"] is True
            assert "not a valid service name" in machine.state("service.running", "../../bin/sh")["comment"]
            assert "'jail' needs FreeBSD" in machine.state("service.running", "demo", jail="www")["comment"]
            failed = machine.state("service.running", "doomed", enable=True)
        assert (failed["result"], failed["changes"]) == (False, {}) and "the port is taken" in failed["comment"]

    def test_a_start_is_reversible(self, machine):
        shown_by = f"! {RUNNING} || echo running; ! {self.enabled} || echo enabled"
        machine.check_reverses(("service.running", "demo", {"enable": True}), shown_by=shown_by)

    def test_functions(self, machine):
        assert machine.call("service.available", "demo") and machine.call("service.missing", "nonesuch")
        assert machine.call("service.restart", "demo") and machine.call("service.enable", "demo")
        assert machine.call("service.status", "dem*") == {"demo": True}
        assert machine.call("service.status", "x", sig="sbin/demod") and machine.succeeds(self.enabled)
        assert "demo" in machine.call("service.get_enabled")
        assert machine.call("service.stop", "demo") and machine.call("service.disable", "demo")
        assert not machine.call("service.status", "demo") and machine.call("service.disabled", "demo")
