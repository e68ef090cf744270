"""A master's settings and file service without its daemon, and real git repositories."""

import json
import subprocess

import msgspec

from natron.config.load import load_config
from natron.fileserver.service import FileService
from natron.node.node import Node
from natron.ports import Link
from natron.sdk.context import Job
from natron.wire.checking import checked


def master_opts(sandbox, **settings):
    """Settings for a master that serves the sandbox's trees."""
    roots = {
        "file_roots": {"base": [str(sandbox.root / "states")]},
        "pillar_roots": {"base": [str(sandbox.root / "pillar")]},
    }
    config = {"root_dir": str(sandbox.root / "master"), **roots, **settings}
    sandbox.write("master-conf/master", json.dumps(config, default=str).encode())
    return load_config("master", str(sandbox.root / "master-conf"))


def run_runner(opts, name, *args, **kwargs):
    return Node(opts).run(Job(name, args, kwargs), kind="runners")


class FileLink(Link):
    """A minion's link to a `FileService`. It notes each operation and the size of its answer."""

    def __init__(self, opts, minion_id="web1"):
        self.service = FileService(opts)
        self.minion_id = minion_id
        self.ops = []
        self.sizes = []

    def request(self, op, /, **params):
        answer = msgspec.msgpack.encode(
            self.service.handle(checked(FileService.OPERATIONS[op], params), self.minion_id)
        )
        self.ops.append(op)
        self.sizes.append(len(answer))
        return msgspec.msgpack.decode(answer)


class Repo:
    def __init__(self, folder):
        self.folder = folder
        self.url = f"file://{folder}"
        folder.mkdir(parents=True)
        self.git("init", "-b", "master")

    def git(self, *args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        done = subprocess.run(["git", *identity, *args], cwd=self.folder, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def commit(self, files, branch=None):
        """Commit to the current branch, or start a new one."""
        if branch:
            self.git("checkout", "-b", branch)
        for path, content in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_bytes(content.encode())
        self.git("add", ".")
        self.git("commit", "-m", "Change")
        return self.git("rev-parse", "HEAD")
