"""firewalld, through `firewall-cmd`. It is slow to start, so each call reads or changes as much as it can."""

from __future__ import annotations

from natron.errors import Missing
from natron.host.shell import Done, Shell

_NOT_RUNNING = (252, 36)  # The second is a missing system bus.


def ask(shell: Shell, *options: str) -> Done:
    done = shell.run(["firewall-cmd", *options])
    if done.retcode in _NOT_RUNNING:
        raise Missing("firewalld is not running")
    return done


def firewall_cmd(shell: Shell, *options: str) -> str:
    return ask(shell, *options).check().stdout.strip()


def scope(zone: str | None, permanent: bool) -> list[str]:
    return [*["--permanent"] * permanent, *([f"--zone={zone}"] if zone else [])]


def parse_listing(text: str) -> dict[str, dict[str, list[str]]]:
    """The output of `--list-all`, `--list-all-zones` or `--info-service`, by title and then by heading."""
    found: dict[str, dict[str, list[str]]] = {}
    section: dict[str, list[str]] = {}
    items: list[str] = []
    for line in filter(str.strip, text.splitlines()):
        if line.startswith("\t"):
            items.append(line.strip())
        elif line.startswith(" "):
            heading, _, values = line.strip().partition(":")
            items = section[heading] = values.split()
        else:
            section = found[line.split()[0]] = {}
    return found


def forward(source: object, target: object, proto: str = "tcp", address: str = "") -> str:
    """A port forward as firewalld prints it."""
    return f"port={source}:proto={proto}:toport={target}:toaddr={address}"
