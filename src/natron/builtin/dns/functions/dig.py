"""Look up DNS records with the program `dig`.

A name without such records gives an empty answer. A server that fails or stays silent is an error, so that an outage
cannot render a config file with its addresses missing.
"""

from __future__ import annotations

import ipaddress
import re
from typing import Annotated, Any

from natron.builtin.network import HostName, as_address, as_host
from natron.sdk import CommandError, Context, function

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
