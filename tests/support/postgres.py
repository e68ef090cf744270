"""A real, throwaway PostgreSQL server on loopback. Tests that use it carry the `system` mark."""

import contextlib
import glob
import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile

import psycopg

from tests.support.master import PATIENCE, until


class Postgres:
    """`user` is a superuser, and every connection over TCP needs a password."""

    host, user, password = "127.0.0.1", "natron", "natron-test-password"

    def __init__(self, folder):
        self.folder = folder
        self.bin = max(glob.glob("/usr/lib/postgresql/*/bin"), key=lambda path: int(path.split("/")[4]))
        with socket.create_server((self.host, 0)) as probe:
            self.port = probe.getsockname()[1]
        self.process = None
        self._numbers = itertools.count(1)
        self._as = {"cwd": folder}
        if os.geteuid() == 0:  # The server refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self._as |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        with open(f"{folder}/password", "w") as file:
            file.write(self.password)
        options = ["-U", self.user, "--pwfile=password", "--auth-host=scram-sha-256", "--auth-local=trust"]
        argv = [f"{self.bin}/initdb", "-D", "data", "--no-sync", "--no-locale", "-E", "UTF8", *options]
        subprocess.run(argv, check=True, stdout=subprocess.DEVNULL, **self._as)

    def start(self):
        argv = [f"{self.bin}/postgres", "-D", "data", "-F", "-h", self.host, "-p", str(self.port), "-k", self.folder]
        with open(f"{self.folder}/log", "a") as log:
            self.process = subprocess.Popen(argv, stderr=log, **self._as)

        def serving():
            assert self.process.poll() is None, "PostgreSQL exited"
            with contextlib.suppress(psycopg.OperationalError):
                return self.query("SELECT 1")

        until(serving)

    def stop(self):
        if self.process:
            self.process.send_signal(signal.SIGINT)
            self.process.wait(PATIENCE)

    def url(self, database="postgres"):
        return f"postgresql://{self.user}:{self.password}@{self.host}:{self.port}/{database}"

    def new_database(self):
        """Make an empty database, and give its name."""
        name = f"test{next(self._numbers)}"
        self.query(f"CREATE DATABASE {name}")
        return name

    def query(self, sql, parameters=None, *, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(sql, parameters)
            return cursor.fetchall() if cursor.description else None


@contextlib.contextmanager
def running_postgres():
    folder = tempfile.mkdtemp(prefix="natron-postgres-")  # Pytest's folders are closed to other users.
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, folder)
        server = Postgres(folder)
        stack.callback(server.stop)
        server.start()
        yield server
