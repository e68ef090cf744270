"""Real daemons are killed, cut off and starved, and every job still ends in a named state."""

import contextlib
import hashlib
import os
import select
import signal
import socket
import threading

import psutil
import pytest

from tests.support.master import until

MIB = 1 << 20


class Gate:
    """A shell command that records each start, then waits to be let through."""

    def __init__(self, folder):
        self._starts, self._open = folder / "starts", folder / "open"
        self.command = f"echo $$ >> {self._starts}; until [ -e {self._open} ]; do sleep 0.05; done; echo through"

    def starts(self):
        return [int(pid) for pid in self._starts.read_text().split()] if self._starts.exists() else []

    def open(self):
        self._open.touch()


@pytest.fixture
def gate(tmp_path):
    gate = Gate(tmp_path)
    yield gate
    gate.open()


class Wire(threading.Thread):
    """A TCP relay to the master that can be cut, or frozen so that it swallows everything."""

    def __init__(self, port):
        super().__init__(daemon=True)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port, self._target = self.listener.getsockname()[1], port
        self._peers, self._fault, self._ended = {}, None, False
        self._frozen = []

    def fail(self, how):
        self._fault = how
        until(lambda: self._fault is None)

    def close(self):
        self._ended = True
        self.join()
        for each in (self.listener, *self._peers, *self._frozen):
            each.close()

    def run(self):
        while not self._ended:
            if self._fault:
                for each in self._peers:
                    each.close() if self._fault == "cut" else self._frozen.append(each)
                self._peers, self._fault = {}, None
            for ready in select.select([self.listener, *self._peers], [], [], 0.05)[0]:
                if ready is self.listener:
                    near, far = ready.accept()[0], socket.create_connection(("127.0.0.1", self._target))
                    self._peers |= {near: far, far: near}
                elif ready in self._peers:
                    self._forward(ready)

    def _forward(self, source):
        with contextlib.suppress(OSError):
            if data := source.recv(1 << 16):
                return self._peers[source].sendall(data)
        self._peers.pop(self._peers.pop(source), None)
        return source.close()


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_every_return_arrives_after_the_master_is_killed(fleet, gate):
    names = [fleet.add(name).name for name in ("a", "b")]
    jids = [fleet.begin("*", "cmd.run", gate.command) for _ in range(3)]
    until(lambda: len(gate.starts()) == 6)
    fleet.stop(kill=True)
    gate.open()
    until(lambda: all(map(is_gone, gate.starts())))
    fleet.start()
    assert [fleet.stored(jid, name).value for jid in jids for name in names] == ["through"] * 6
    assert len(gate.starts()) == 6


def test_a_spooled_return_outlasts_both_daemons(fleet, gate):
    minion = fleet.add("a")
    jid = fleet.begin("a", "cmd.run", gate.command)
    until(gate.starts)
    fleet.stop(kill=True)
    gate.open()
    until(lambda: not minion.workers())
    minion.stop(kill=True)
    fleet.start()
    minion.start()
    assert fleet.stored(jid, "a").value == "through"
    until(lambda: not os.listdir(f"{minion.paths.state}/spool"))


def test_a_killed_worker_ends_as_crashed_and_takes_its_command_along(fleet, gate):
    minion = fleet.add("a")
    jid = fleet.begin("a", "cmd.run", gate.command)
    [shell] = until(gate.starts)
    os.kill(fleet.call("a", "saltutil.find_job", jid)["pid"], signal.SIGKILL)
    until(lambda: is_gone(shell))
    returned = fleet.stored(jid, "a")
    assert (returned.state, returned.retcode) == ("crashed", 1)
    assert "killed by signal 9" in returned.value
    assert fleet.call("a", "cmd.run", "echo alive") == "alive"
    assert len(gate.starts()) == 1
    assert jid in minion.log


def test_a_killed_minion_ends_its_job_as_crashed_and_does_not_run_it_again(fleet, gate):
    minion = fleet.add("a")
    jid = fleet.begin("a", "cmd.run", gate.command)
    [shell] = until(gate.starts)
    minion.stop(kill=True)
    until(lambda: is_gone(shell))
    minion.start()
    assert fleet.stored(jid, "a").state == "crashed"
    fleet.wait_up("a")
    assert gate.starts() == [shell]


def test_a_job_that_restarts_its_minion_still_returns(fleet, gate):
    minion = fleet.add("a")
    fleet.write("states/late.txt", "fetched after the restart")
    fleet.write(
        "states/upgrade.sls",
        f"""
        restart: {{cmd.run: [name: '{gate.command}']}}
        {minion.root}/late.txt: {{file.managed: [source: 'salt://{{{{ "late" }}}}.txt', reload_pillar: true]}}
        """,
    )
    jid = fleet.begin("a", "state.apply", "upgrade")
    until(gate.starts)
    assert minion.stop() == 0
    gate.open()
    minion.start()
    assert fleet.stored(jid, "a").state == "done"
    assert (minion.root / "late.txt").read_text() == "fetched after the restart"


def test_killing_a_job_ends_its_command(fleet, gate):
    fleet.add("a")
    jid = fleet.begin("a", "cmd.run", gate.command)
    [shell] = until(gate.starts)
    assert [job["fun"] for job in fleet.call("a", "saltutil.running")] == ["cmd.run"]
    assert fleet.call("a", "saltutil.kill_job", jid).startswith(f"Signal 9 sent to job {jid}")
    assert fleet.stored(jid, "a").state == "killed"
    until(lambda: is_gone(shell))


@pytest.mark.parametrize("fault", ["cut", "freeze"])
def test_a_broken_link_loses_no_return_and_repeats_no_job(fleet, gate, fault):
    with contextlib.closing(Wire(fleet.port)) as wire:
        wire.start()
        minion = fleet.add("a", master_port=wire.port, link_keepalive=1)
        running = fleet.begin("a", "cmd.run", gate.command)
        until(gate.starts)
        wire.fail(fault)
        gate.open()
        assert fleet.stored(running, "a").value == "through"
        assert len(gate.starts()) == 1
        assert "Lost the master" in minion.log


@pytest.mark.system
def test_a_minion_with_a_full_disk_still_runs_the_job_that_makes_room(fleet):
    minion = fleet.new_daemon("a")
    spool = f"{minion.paths.state}/spool"
    os.makedirs(spool, exist_ok=True)
    minion.start("unshare", "-m", "sh", "-c", f'mount -t tmpfs -o size=64k none {spool} && exec "$@"', "sh")
    fleet.wait_up("a")
    assert "No space left" in fleet.run("a", "cmd.run", f"cat /dev/zero > {spool}/.filler").value
    assert fleet.call("a", "test.arg", "x" * 100_000)["args"] == ["x" * 100_000]
    too_large = fleet.run("a", "cmd.run", "head -c 9000000 /dev/zero | tr '\\0' x")
    assert too_large.state == "failed"
    assert "No space left" in too_large.value
    assert fleet.call("a", "file.remove", f"{spool}/.filler") is True


def test_a_hung_pillar_render_holds_up_no_other_minion(fleet, gate):
    fleet.add("a"), fleet.add("b")
    top = fleet.write("pillar/top.sls", "base: {a: [slow], b: [quick]}")
    fleet.write("pillar/slow.sls", f"word: {{{{ salt['cmd.shell']('{gate.command}') }}}}")
    fleet.write("pillar/quick.sls", "word: quick")
    hung = fleet.begin("a", "pillar.items", unmask=True)
    until(gate.starts)
    assert fleet.call("b", "pillar.items", unmask=True) == {"word": "quick"}
    assert fleet.call("a", "test.ping") is True
    gate.open()
    assert fleet.stored(hung, "a").value == {"word": "through"}
    top.unlink()


def test_a_100_mib_return_and_a_1_gib_file_pass_through_both_daemons_in_bounded_memory(fleet):
    minion = fleet.add("a")
    before = fleet.peak_memory(), minion.peak_memory()
    text = fleet.call("a", "cmd.run", f"head -c {100 * MIB} /dev/zero | tr '\\0' x")
    assert len(text) == text.count("x") == 100 * MIB

    source, copy = fleet.root / "states/large.bin", minion.root / "large.bin"
    with source.open("wb") as file:
        file.seek(1024 * MIB - 3)
        file.write(b"end")
    peak = f"grep VmHWM /proc/$PPID/status > {minion.root}/peak"
    fleet.write("states/large.sls", f"{copy}: {{file.managed: [source: 'salt://large.bin']}}\n{peak}: cmd.run")
    fleet.call("a", "state.apply", "large")
    with source.open("rb") as sent, copy.open("rb") as received:
        assert hashlib.file_digest(sent, "sha1").digest() == hashlib.file_digest(received, "sha1").digest()
    assert int((minion.root / "peak").read_text().split()[1]) << 10 < 128 * MIB
    assert fleet.peak_memory() - before[0] < 80 * MIB
    assert minion.peak_memory() - before[1] < 80 * MIB
    for path in (source, copy, *minion.root.rglob("*.bin")):
        path.unlink(missing_ok=True)
