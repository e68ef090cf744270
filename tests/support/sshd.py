"""A real sshd on loopback that lets the current user in with a throwaway key. It touches no account."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path
from typing import NamedTuple


class Sshd(NamedTuple):
    port: int
    user: str
    key: Path
    """An authorised private key with no passphrase."""
    known_hosts: Path
    folder: Path

    def new_key(self, name, passphrase="", authorised=True):
        key = _keygen(self.folder / name, passphrase)
        if authorised:
            with (self.folder / "authorized_keys").open("a") as file:
                file.write(Path(f"{key}.pub").read_text())
        return key


@contextlib.contextmanager
def running_sshd(folder, **settings):
    """`settings` are more lines of sshd_config, and win over the ones here."""
    folder.mkdir(parents=True, exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    host_key = _keygen(folder / "host_key")
    server = Sshd(port, getpass.getuser(), folder / "key", folder / "known_hosts", folder)
    server.new_key("key")
    server.known_hosts.write_text(f"[127.0.0.1]:{port} {Path(f'{host_key}.pub').read_text()}")
    config = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": host_key,
        "AuthorizedKeysFile": folder / "authorized_keys",
        "PidFile": "none",
        "StrictModes": "no",
        "UsePAM": "no",
        "PasswordAuthentication": "no",
        "KbdInteractiveAuthentication": "no",
        "KexAlgorithms": "curve25519-sha256",
        "Subsystem": "sftp internal-sftp",
    } | settings
    (folder / "sshd_config").write_text("".join(f"{key} {value}\n" for key, value in config.items()))
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # The empty folder that sshd confines itself to.
    program = shutil.which("sshd", path=f"{os.defpath}:/usr/sbin:/usr/local/sbin")
    assert program, "sshd is not installed"
    log = folder / "log"
    process = subprocess.Popen([program, "-D", "-f", folder / "sshd_config", "-E", log])
    try:
        deadline = time.monotonic() + 60
        while not (log.exists() and "Server listening" in log.read_text()):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.02)
        yield server
    finally:
        process.terminate()
        process.wait()


def _keygen(path, passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", path], check=True)
    return path
