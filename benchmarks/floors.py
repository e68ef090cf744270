"""What no Python program could beat on this machine, for the rows of `race.py`."""

from __future__ import annotations

import socket
import ssl
import subprocess
import sys
import threading
from functools import partial

from harness import ENVIRONMENT, Report, Site, median_seconds, memory_mib, parser

from natron.wire import certificates
from natron.wire.tls import MASTER_NAME, client_context, server_context

HASH = "import hashlib, sys\nfor path in sys.argv[1:]: hashlib.sha256(open(path, 'rb').read()).digest()"
WRITE = "import sys\nfor path in sys.argv[1:]: open(path, 'wb').write(b'x' * 600)"
LINKS = 20


def python_seconds(*arguments: object, prepare: object = None) -> float:
    run = partial(subprocess.call, [sys.executable, "-c", *arguments], env=ENVIRONMENT)
    return median_seconds(run, lambda status: status == 0, 15, prepare)


def echo_seconds(site: Site) -> float:
    """One byte out and back on each of `LINKS` TLS connections that are already open."""
    key, authority = certificates.new_authority()
    pair = str(site.write("server.pem", certificates.master_pair(key, authority)))
    serving = server_context(pair, pair, authority)

    def echo(plain: socket.socket) -> None:
        with serving.wrap_socket(plain, server_side=True) as link:
            while data := link.recv(1):
                link.send(data)

    links: list[ssl.SSLSocket] = []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for _ in range(LINKS):
            plain = socket.create_connection(listener.getsockname())
            threading.Thread(target=echo, args=(listener.accept()[0],), daemon=True).start()
            links.append(client_context(authority).wrap_socket(plain, server_hostname=MASTER_NAME))

    def ping() -> list[bytes]:
        for link in links:
            link.send(b"!")
        return [link.recv(1) for link in links]

    return median_seconds(ping, lambda answers: answers == [b"!"] * LINKS, 200)


def main() -> int:
    parser(__doc__).parse_args()
    report = Report()
    with Site() as site:
        files = [site.write(f"out/{number}", "x" * 600) for number in range(500)]
        report.note("a bare interpreter start", "s", python_seconds("pass"))
        report.note("a start, and hashing 500 files", "s", python_seconds(HASH, *files))
        written = python_seconds(WRITE, *files, prepare=lambda: [each.unlink() for each in files])
        report.note("a start, and writing 500 new files", "s", written)
        report.note(f"a TLS echo on {LINKS} open links", "ms", 1000 * echo_seconds(site))
    idle = [sys.executable, "-c", "import asyncio, ssl; print(flush=True); input()"]
    with subprocess.Popen(idle, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=ENVIRONMENT) as process:
        process.stdout.readline()
        report.note("an idle interpreter with asyncio and ssl", "MiB", memory_mib(process.pid))
        process.kill()
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
