"""DNS records, through the program `dig`; and hosts files, zone files and zone serials.

A name without such records gives an empty answer. A server that fails or stays silent is an error, so that an outage
cannot render a config file with its addresses missing.
"""

from __future__ import annotations

import ipaddress
import re
import socket
import time
from typing import Annotated, Any

from natron.builtin.network import HostName, as_address, as_host
from natron.errors import Position
from natron.host.lines import TextFile
from natron.sdk import ArgumentError, CommandError, Context, Names, function

MAX_SPF_LOOKUPS = 10
"""The limit of RFC 7208, section 4.6.4."""


def _as_server(value: Any) -> str:
    host, _, port = str(value).partition("#")
    if port and not port.isdecimal():
        raise ValueError("a server, or SERVER#PORT")
    as_host(host)
    return str(value)


Server = Annotated[str, _as_server]


def records(ctx: Context, name: str, kind: str, nameserver: str | None) -> list[str]:
    server, _, port = (nameserver or "").partition("#")
    argv = ["dig", *([f"@{server}"] if server else []), *(["-p", port] if port else [])]
    done = ctx.query([*argv, "+noall", "+comments", "+answer", "-t", kind, "-q", name])
    status = re.search(r"status: (\w+)", done.check(f"look up {name}").stdout)
    if status and status[1] not in ("NOERROR", "NXDOMAIN"):
        raise CommandError(f"Cannot look up {name}: the server answered {status[1]}")
    rows = (line.split(None, 4) for line in done.stdout.splitlines() if not line.startswith(";"))
    return [row[4] for row in rows if len(row) == 5 and row[3] == kind]


@function("dig.check_ip", "dnsutil.check_ip", read_only=True)
def check_ip(ctx: Context, addr: Any) -> bool:
    """Tell whether text is an IP address, with or without a prefix length."""
    try:
        ipaddress.ip_interface(str(addr))
    except ValueError:
        return False
    return True


@function("dig.A", "dig.a", read_only=True)
def a(ctx: Context, host: HostName, nameserver: Server | None = None) -> list[str]:
    """List a name's IPv4 addresses. `nameserver` is a server, or `SERVER#PORT`.

    Example: natron exec ns1 dig.A www.example.com
    """
    return records(ctx, host, "A", nameserver)


@function("dig.AAAA", "dig.aaaa", read_only=True)
def aaaa(ctx: Context, host: HostName, nameserver: Server | None = None) -> list[str]:
    """List a name's IPv6 addresses."""
    return records(ctx, host, "AAAA", nameserver)


@function("dig.PTR", "dig.ptr", read_only=True)
def ptr(ctx: Context, host: str, nameserver: Server | None = None) -> list[str]:
    """List the names of an address."""
    return records(ctx, as_address(host).reverse_pointer, "PTR", nameserver)


@function("dig.CNAME", "dig.cname", read_only=True)
def cname(ctx: Context, host: HostName, nameserver: Server | None = None) -> str:
    """Give the name that a name is an alias of, or an empty string."""
    return next(iter(records(ctx, host, "CNAME", nameserver)), "")


@function("dig.TXT", "dig.txt", read_only=True)
def txt(ctx: Context, host: HostName, nameserver: Server | None = None) -> list[str]:
    """List a name's TXT records, in their quotes."""
    return records(ctx, host, "TXT", nameserver)


@function("dig.NS", "dig.ns", "dnsutil.NS", read_only=True)
def ns(ctx: Context, domain: HostName, resolve: bool = True, nameserver: Server | None = None) -> list[str]:
    """List the addresses of a domain's name servers, or with `resolve=False` their names."""
    servers = records(ctx, domain, "NS", nameserver)
    return [address for server in servers for address in a(ctx, server, nameserver)] if resolve else servers


@function("dig.MX", "dig.mx", "dnsutil.MX", read_only=True)
def mx(ctx: Context, domain: HostName, resolve: bool = False, nameserver: Server | None = None) -> list[list[str]]:
    """List a domain's mail servers as pairs of priority and name, or with `resolve` priority and first address."""
    servers = [record.split() for record in records(ctx, domain, "MX", nameserver)]
    if not resolve:
        return servers
    return [[priority, address] for priority, name in servers for address in a(ctx, name, nameserver)[:1]]


@function("dig.SPF", "dig.spf", "dnsutil.SPF", read_only=True)
def spf(ctx: Context, domain: HostName, record: HostName = "SPF", nameserver: Server | None = None) -> list[str]:
    """List the address ranges that a domain's SPF policy allows, following `include` and `redirect`."""
    followed: list[str] = []

    def ranges(name: str) -> list[str]:
        if len(followed) > MAX_SPF_LOOKUPS:
            raise CommandError(f"The SPF policy of {domain} takes more than {MAX_SPF_LOOKUPS} lookups")
        followed.append(name)
        answers = records(ctx, name, record.upper(), nameserver) or records(ctx, name, "TXT", nameserver)
        texts = ("".join(re.findall(r'"([^"]*)"', answer)) for answer in answers)
        found = []
        for term in next((text for text in texts if text.startswith("v=spf1")), "").split():
            mechanism, _, value = term.removeprefix("+").replace("=", ":", 1).partition(":")
            if mechanism in ("ip4", "ip6"):
                found.append(value)
            elif mechanism in ("include", "redirect") and value not in followed:
                found += ranges(value)
        return found

    return ranges(domain)


_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_ZONE_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|;.*|[()]|[^\s();]+')
_DURATION = re.compile(r"(\d+)([smhdw]?)", re.IGNORECASE)
_UNKNOWN_NAME = (socket.EAI_NONAME, getattr(socket, "EAI_NODATA", None), getattr(socket, "EAI_ADDRFAMILY", None))


def _resolve(ctx: Context, host: str, kind: str, nameserver: str | None) -> list[str]:
    if nameserver or ctx.host.shell.which("dig"):
        return records(ctx, host, kind, nameserver)
    try:
        found = socket.getaddrinfo(host, None, socket.AF_INET if kind == "A" else socket.AF_INET6)
    except socket.gaierror as error:
        if error.errno in _UNKNOWN_NAME:
            return []
        raise CommandError(f"Cannot look up {host}: {error.strerror}") from None
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


@function("dnsutil.A", read_only=True)
def resolve_a(ctx: Context, host: HostName, nameserver: Server | None = None) -> list[str]:
    """List a name's IPv4 addresses, using the system's resolver where `dig` is not installed."""
    return _resolve(ctx, host, "A", nameserver)


@function("dnsutil.AAAA", read_only=True)
def resolve_aaaa(ctx: Context, host: HostName, nameserver: Server | None = None) -> list[str]:
    """List a name's IPv6 addresses, using the system's resolver where `dig` is not installed."""
    return _resolve(ctx, host, "AAAA", nameserver)


def _opened(ctx: Context, path: str) -> TextFile:
    if (data := ctx.files.read_bytes(path)) is None:
        raise CommandError(f"There is no file {path}")
    return TextFile(data)


@function("dnsutil.parse_hosts", read_only=True)
def parse_hosts(ctx: Context, hostsfile: str = "/etc/hosts", hosts: str | None = None) -> dict[str, list[str]]:
    """Give the names of each address in a hosts file, or in the text `hosts`."""
    found: dict[str, list[str]] = {}
    for line in (hosts or _opened(ctx, hostsfile).text).splitlines():
        if words := line.partition("#")[0].split():
            found.setdefault(words[0], []).extend(words[1:])
    return found


@function("dnsutil.hosts_append", exclusive=True)
def hosts_append(ctx: Context, hostsfile: str = "/etc/hosts", ip_addr: str = "", entries: Names | None = None) -> str:
    """Add a line to a hosts file with those of `entries` that the address lacks.

    Example: natron exec '*' dnsutil.hosts_append /etc/hosts 10.0.0.5 db1,db1.example.com
    """
    as_address(ip_addr)
    if not entries or any(len(name.split()) > 1 for name in entries):
        raise ArgumentError("dnsutil.hosts_append needs host names, separated by commas")
    known = parse_hosts(ctx, hostsfile).get(ip_addr, ())
    if not (missing := [name for name in entries if name not in known]):
        return f"No additional hosts were added to {hostsfile}"
    file, line = _opened(ctx, hostsfile), f"{ip_addr} {' '.join(missing)}"
    ctx.files.write_atomically(hostsfile, file.render([*file.lines, line]))
    return f"The following line was added to {hostsfile}:\n{line}"


@function("dnsutil.hosts_remove", exclusive=True)
def hosts_remove(ctx: Context, hostsfile: str = "/etc/hosts", entries: Names | None = None) -> None:
    """Remove names from a hosts file, and any line that they leave with only its address."""
    file, unwanted, kept = _opened(ctx, hostsfile), set(entries or ()), []
    for line in file.lines:
        entry, mark, comment = line.partition("#")
        address, *names = entry.split() or [""]
        if unwanted.isdisjoint(names):
            kept.append(line)
        elif names := [name for name in names if name not in unwanted]:
            kept.append(line.changed(" ".join([address, *names, mark + comment]).rstrip()))
    if kept != file.lines:
        ctx.files.write_atomically(hostsfile, file.render(kept))


def _zone_entries(text: str) -> list[tuple[int, list[str]]]:
    """Each entry's line and words. The first word is empty where the owner is left out."""
    entries: list[tuple[int, list[str]]] = []
    depth = 0
    for number, line in enumerate(text.splitlines(), 1):
        tokens = [token for token in _ZONE_TOKEN.findall(line) if token[0] != ";"]
        if tokens and depth <= 0:
            entries.append((number, [""] if line[0].isspace() else []))
        depth += tokens.count("(") - tokens.count(")")
        if tokens:
            entries[-1][1].extend(token for token in tokens if token not in ("(", ")"))
    return entries


def _seconds(duration: str) -> int:
    return sum(int(amount) * _SECONDS[unit.lower()] for amount, unit in _DURATION.findall(duration))


@function("dnsutil.parse_zone", read_only=True)
def parse_zone(ctx: Context, zonefile: str | None = None, zone: str | None = None) -> dict[str, Any]:
    """Give the SOA values and the records, by type, of a zone file or of the text `zone`."""
    if not zonefile and not zone:
        raise ArgumentError("dnsutil.parse_zone needs a zonefile or a zone")
    found: dict[str, Any] = {}
    owner = "@"
    for number, words in _zone_entries(_opened(ctx, zonefile).text if zonefile else zone or ""):
        try:
            if words[0].startswith("$"):
                found[words[0][1:].upper()] = words[1]
                continue
            owner, rest = words[0] or owner, words[1:]
            while rest[0][0].isdecimal() or rest[0].upper() in ("IN", "CH", "HS"):
                rest.pop(0)
            origin = found.get("ORIGIN", "")
            name = (
                (origin or owner) if owner == "@" else owner if owner[-1] == "." or not origin else f"{owner}.{origin}"
            )
            _add_record(found, name, rest[0].upper(), rest[1:])
        except (IndexError, ValueError):
            raise CommandError("This record is incomplete", position=Position(zonefile or "zone", number)) from None
    return found


def _add_record(zone: dict[str, Any], name: str, kind: str, data: list[str]) -> None:
    if kind == "SOA":
        source, contact, serial, *timers = data
        zone.setdefault("ORIGIN", name)
        zone |= {"NETWORK": "IN", "SOURCE": source, "CONTACT": contact.replace(".", "@", 1), "SERIAL": serial}
        zone |= zip(("REFRESH", "RETRY", "EXPIRE", "MINTTL"), map(_seconds, timers), strict=True)
    elif kind == "NS":
        zone.setdefault(kind, []).append(data[0])
    elif kind == "MX":
        zone.setdefault(kind, []).append({"priority": data[0], "host": data[1]})
    else:
        zone.setdefault(kind, {})[name] = " ".join([data[0], *data[1:]])


@function("dnsutil.serial", exclusive=True)
def serial(ctx: Context, zone: str = "", update: bool = False) -> str:
    """Give a zone's serial, in the form YYYYMMDDnn. `update` moves it on and keeps it in the grain `dnsserial_ZONE`."""
    grain = f"dnsserial_{zone}" if zone else "dnsserial"
    stored, first_today = int(ctx.grains.get(grain) or 0), int(time.strftime("%Y%m%d01"))
    if not update:
        return str(stored or first_today)
    moved = str(max(stored + 1, first_today))
    if not ctx.test:
        ctx.call("grains.setval", grain, moved)
    return moved
