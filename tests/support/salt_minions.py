"""Salt minions for the gateway's tests: scripted ones that can misbehave, and real ones."""

import contextlib
import fcntl
import functools
import hashlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding

from natron.master.salt_gateway import codec
from natron.master.salt_gateway.crypto import PrivateKey, PublicKey, SharedKey, new_private_key
from natron.wire import salt_keys
from tests.support.chroot import CACHE
from tests.support.master import PATIENCE, RunningMaster, until

GREETING = (b"\xff" + bytes(8) + b"\x7f\x03\x01NULL").ljust(64, b"\0")
WRAPPING = "OAEP-SHA1"
RELEASE = os.environ.get("NATRON_TEST_SALT", "3006.29")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@functools.cache
def private_pem(name):
    return new_private_key(2048)


def zmtp_frame(body, flags=0):
    return bytes([flags | 2]) + len(body).to_bytes(8) + body


class SaltsMaster(RunningMaster):
    def __init__(self, root, **settings):
        self.publish_port = free_port()
        super().__init__(root, **{"salt_minions": True, "publish_port": self.publish_port} | settings)

    def salt_minion(self, name, **options):
        self.minions.append(ScriptedSaltMinion(self, name, **options))
        return self.minions[-1]

    def accepted(self, name, **options):
        minion = self.salt_minion(name, **options)
        self.fleet.wheel("key.seed", name, minion.public_pem, force=True)
        minion.sign_in()
        return minion

    def connected(self, name, grains=None, **options):
        return self.accepted(name, **options).connect(grains)

    def events_after(self, cursor, *patterns):
        return list(self.fleet.events(patterns or ("*",), after=cursor, follow=False))


class ZmtpSocket:
    def __init__(self, port, kind):
        self.sock = socket.create_connection(("127.0.0.1", port), PATIENCE)
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.file = self.sock.makefile("rb")
        self.sock.sendall(GREETING + zmtp_frame(b"\x05READY\x0bSocket-Type\0\0\0\x03" + kind, 4))
        self._exactly(64)

    def _exactly(self, size):
        if len(data := self.file.read(size)) < size:
            raise ConnectionResetError
        return data

    def read(self):
        while True:
            [flags] = self._exactly(1)
            body = self._exactly(int.from_bytes(self._exactly(8 if flags & 2 else 1)))
            if not flags & 5:
                return codec.unpack(body)

    def exchange(self, packed):
        self.sock.sendall(zmtp_frame(b"", 1) + zmtp_frame(packed))
        return self.read()

    def close(self):
        self.file.close()
        self.sock.close()


class ScriptedSaltMinion:
    def __init__(self, master, name, key=None, version=3):
        self.master, self.name, self.version = master, name, version
        self.key = PrivateKey(salt_keys.private_key(private_pem(key or name)))
        self.public_pem, self.token = self.key.public_pem, self.key.sign_bare(b"salt")
        self.session = self.publications = self.master_key = self.subscriber = None
        self.serials = []

    def close(self):
        if self.subscriber:
            self.subscriber.close()

    def send(self, envelope):
        with contextlib.closing(ZmtpSocket(self.master.port, b"REQ")) as connection:
            return connection.exchange(envelope if isinstance(envelope, bytes) else codec.pack(envelope))

    def sign_in(self, **fields):
        """The reply's fields, once its signature and nonce have been checked."""
        load = {"cmd": "_auth", "id": self.name, "pub": self.public_pem, "nonce": uuid.uuid4().hex} | fields
        if (reply := self.send({"enc": "clear", "version": self.version, "load": load})) == "bad load":
            return reply
        answer = codec.unpack(codec.binary(reply["load"]))
        assert answer["nonce"] == load["nonce"]
        if "aes" in answer:
            self.master_key = answer["pub_key"]
            self.check_signature(reply["load"], reply["sig"])
            self.publications = self.unwrap(answer["aes"])
            digest = hashlib.sha256(self.publications.text).hexdigest().encode()
            assert PublicKey(self.master_key).has_signed_bare(digest, codec.binary(answer["sig"]))
            self.session = self.unwrap(answer["session"]) if self.version >= 3 else self.publications
        return answer

    def unwrap(self, wrapped):
        return SharedKey(self.key.unwrap(codec.binary(wrapped), WRAPPING))

    def check_signature(self, message, signature):
        key = salt_keys.public_key(self.master_key.encode())
        key.verify(codec.binary(signature), codec.binary(message), padding.PKCS1v15(), hashes.SHA1())

    def sealed(self, cmd, **fields):
        """A request's envelope and nonce. A field that is `...` is left out."""
        load = {"cmd": cmd, "id": self.name, "nonce": uuid.uuid4().hex, "ts": int(time.time()), "tok": self.token}
        load = {name: value for name, value in (load | fields).items() if value is not ...}
        envelope = {"enc": "aes", "version": self.version, "load": self.session.seal(codec.pack(load))}
        return envelope | ({"id": self.name} if self.version >= 3 else {}), load["nonce"]

    def opened(self, reply, nonce):
        if reply == "bad load":
            return reply
        if isinstance(reply, dict):
            signed = codec.unpack(self.unwrap(reply["key"]).open(codec.binary(reply["pillar"])))
            self.check_signature(signed["data"], signed["sig"])
            data = codec.unpack(codec.binary(signed["data"]))
            assert (data["nonce"], data["key"]) == (nonce, reply["key"])
            return data["pillar"]
        plain = self.session.open(codec.binary(reply))
        assert plain[:32] == nonce.encode()
        return codec.unpack(plain[32:])

    def ask(self, cmd, **fields):
        envelope, nonce = self.sealed(cmd, **fields)
        return self.opened(self.send(envelope), nonce)

    def pillar(self, grains=None, **fields):
        return self.ask("_pillar", grains=grains or {}, **fields)

    def subscribe(self):
        self.close()
        self.subscriber = ZmtpSocket(self.master.publish_port, b"SUB")
        self.subscriber.sock.sendall(zmtp_frame(b"\x09SUBSCRIBE", 4))

    def next_job(self):
        """As a real minion does, it signs in again if it cannot open a publication."""
        self.publication = self.subscriber.read()
        sealed = codec.binary(self.publication["load"])
        if self.publications is None or self.publications.open(sealed) is None:
            self.sign_in()
        job = codec.unpack(self.publications.open(sealed))
        self.serials.append(job["serial"])
        return job

    def answer(self, job, value, **fields):
        return self.ask("_return", **{"jid": job["jid"], "fun": job["fun"], "return": value, "retcode": 0} | fields)

    def connect(self, grains=None, checks_signatures=False):
        self.subscribe()
        self.answer(self.next_job(), checks_signatures)
        second = self.next_job()
        self.answer(second, grains or {} if second["fun"] == "grains.items" else True)
        until(lambda: self.master.fleet.targets(self.name).get(self.name))
        return self

    def run(self, fun, value, args=(), **options):
        """Have the master send it a job, and answer. Give the job as it came, and the caller's `Return`."""
        updates = self.master.fleet.run(self.name, fun, args, **options)
        next(updates)
        self.answer(job := self.next_job(), value)
        return job, list(updates)[-1]


@functools.cache
def salt_commands(release=RELEASE):
    """The folder of a real Salt's commands, installed outside the checkout."""
    home = CACHE / f"salt-{release}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{home}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "ready").exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
            subprocess.run([home / "bin/pip", "install", "-q", f"salt=={release}", "setuptools<81"], check=True)
            (home / "ready").touch()
    return home / "bin"


class RealSaltMinion:
    def __init__(self, master, name, commands, /, role="minion", **settings):
        self.name, self.root = name, Path(tempfile.mkdtemp(prefix="salt-"))  # The paths of its sockets must be short.
        self.config = self.root / "etc/salt"
        self.config.mkdir(parents=True)
        defaults = {"id": name, "root_dir": str(self.root), "master": "127.0.0.1", "master_port": master.port}
        quick = {"enable_fqdns_grains": False, "acceptance_wait_time": 1, "random_reauth_delay": 1, "recon_max": 500}
        (self.config / role).write_text(json.dumps(defaults | quick | settings))
        self.argv = [str(commands / f"salt-{role}"), "-c", str(self.config), *[f"--proxyid={name}"] * (role == "proxy")]
        self.process = None

    def start(self):
        self.process = subprocess.Popen(self.argv, start_new_session=True)
        return self

    def close(self):
        if self.process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        shutil.rmtree(self.root, ignore_errors=True)
