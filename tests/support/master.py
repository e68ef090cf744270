"""A real master process, and scripted minions that speak the wire protocol to it one message at a time."""

import json
import socket
import subprocess
import sys
import time
from collections import deque
from pathlib import Path

from natron.config.load import load_config
from natron.errors import LinkError
from natron.wire import frames
from natron.wire.blocking import local_link
from natron.wire.certificates import new_key
from natron.wire.fleet import Fleet
from natron.wire.frames import Failure, Heartbeat, Notice, Reply, Request, frame, pack
from natron.wire.jobs import PART_SIZE
from natron.wire.tls import MASTER_NAME, client_context

NATRON = str(Path(sys.executable).with_name("natron"))
PATIENCE = 60


def until(probe):
    deadline = time.monotonic() + PATIENCE
    while not (value := probe()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


class RunningMaster:
    def __init__(self, root, port=None, **settings):
        self.root = root
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = port or probe.getsockname()[1]
        self.address = settings.get("interface", "127.0.0.1")
        for name in ("conf", "states", "pillar"):
            (root / name).mkdir(parents=True, exist_ok=True)
        defaults = {
            "id": "hq",
            "root_dir": str(root),
            "interface": "127.0.0.1",
            "ret_port": self.port,
            "file_roots": {"base": [str(root / "states")]},
            "pillar_roots": {"base": [str(root / "pillar")]},
        }
        (root / "conf/master").write_text(json.dumps(defaults | settings))
        self.paths = load_config("master", str(root / "conf")).paths
        self.link = local_link(self.paths.socket, "master")
        self.fleet = Fleet(self.link)
        self.process = None
        self.minions = []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.dismiss_minions()
        self.stop()
        self.link.close()

    def start(self):
        self.process = subprocess.Popen([NATRON, "master", "-c", self.root / "conf"])

        def serving():
            assert self.process.poll() is None, "the master exited"
            try:
                self.fleet.request("events.cursor")
                socket.create_connection((self.address, self.port)).close()
            except (LinkError, ConnectionRefusedError):
                return False
            return True

        until(serving)

    def stop(self, *, kill=False):
        (self.process.kill if kill else self.process.terminate)()
        return self.process.wait(PATIENCE)

    def cli(self, command, *args, stdin=""):
        argv = [NATRON, command, "-c", self.root / "conf", *args]
        return subprocess.run(argv, input=stdin, capture_output=True, text=True, timeout=PATIENCE)

    def minion(self, name):
        self.minions.append(ScriptedMinion(self, name))
        return self.minions[-1]

    def online(self, *names, **grains):
        """Minions that are accepted and logged in."""
        minions = [self.minion(name) for name in names]
        for minion in minions:
            self.fleet.wheel("key.seed", minion.name, minion.public_key, force=True)
            minion.enrol()
            minion.login(grains=grains)
        return minions

    def dismiss_minions(self):
        while self.minions:
            self.minions.pop().close()

    def peak_memory(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) << 10

    def files_holding(self, text):
        folders = (self.paths.state, self.paths.cache, Path(self.paths.log).parent)
        files = (path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
        return [path for path in files if text.encode() in path.read_bytes()]


class ScriptedMinion:
    def __init__(self, master, name):
        self.master, self.name = master, name
        self.private_key, self.public_key = new_key()
        self.identity = self.sock = None

    def connect(self, *, certified=True):
        self.close()
        context = client_context(None, str(self.identity) if certified and self.identity else None)
        plain = socket.create_connection(("127.0.0.1", self.master.port), PATIENCE)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.sock = context.wrap_socket(plain, server_hostname=MASTER_NAME)
        self.reader, self.jobs, self.last_id = frames.FrameReader(), deque(), 0
        self.sock.sendall(frame(frames.Hello(frames.PROTOCOL, "test")))
        self.receive()
        return self

    def close(self):
        if self.sock:
            self.sock.close()

    def receive(self):
        while (message := next(iter(self.reader), None)) is None:
            if not (data := self.sock.recv(1 << 16)):
                raise ConnectionResetError
            self.reader.feed(data)
        if isinstance(message, Notice):
            self.jobs.append(message.params["job"])
        elif isinstance(message, Heartbeat) and message.asks:
            self.sock.sendall(frame(Heartbeat(False)))
        return message

    def ask(self, op, /, **params):
        self.last_id += 1
        self.sock.sendall(frame(Request(self.last_id, op, params)))

    def answer(self):
        while not isinstance(message := self.receive(), Reply | Failure):
            pass
        if isinstance(message, Failure):
            raise message.error()
        return message.value

    def request(self, op, /, **params):
        self.ask(op, **params)
        return self.answer()

    def enrol(self):
        answer = self.connect(certified=False).request("enrol", id=self.name, public_key=self.public_key)
        if answer["certificate"]:
            self.identity = self.master.root / f"{id(self)}.pem"
            self.identity.write_text(self.private_key + answer["certificate"])
        return answer["status"]

    def login(self, known=(), grains=None, **options):
        return self.connect().request("login", grains=grains or {}, known=known, **options)

    def next_job(self):
        while not self.jobs:
            self.receive()
        return self.jobs.popleft()

    def finish(self, jid, value, *, redacted=None, ending="done", **fields):
        result = {"jid": jid, "ending": ending, "value": self._send_parts(jid, False, value), **fields}
        if redacted is not None:
            result["redacted"] = self._send_parts(jid, True, redacted)
        self.request("job.return", result=result)

    def _send_parts(self, jid, redacted, value):
        packed = memoryview(pack(value))
        *parts, tail = (packed[start : start + PART_SIZE] for start in range(0, len(packed), PART_SIZE))
        for index, data in enumerate(parts):
            self.request("job.part", jid=jid, redacted=redacted, index=index, data=data)
        return [tail, len(parts)]
