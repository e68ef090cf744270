"""firewalld's zones and services. Unless `permanent=False`, a change is saved, and applies after a reload."""

from __future__ import annotations

from typing import Any

from natron.builtin.firewall.tools.firewalld import firewall_cmd, forward, parse_listing, scope
from natron.sdk import Context, ReadContext, function


def _cmd(ctx: ReadContext, zone: str | None, permanent: bool, *options: str) -> str:
    return firewall_cmd(ctx.host.shell, *scope(zone, permanent), *options)


def _define(ctx: Context, option: str, restart: bool) -> str:
    outcome = _cmd(ctx, None, True, option)
    return reload_rules(ctx) if restart else outcome


@function("firewalld.version", read_only=True)
def version(ctx: ReadContext) -> str:
    """Give firewalld's version."""
    return _cmd(ctx, None, False, "--version")


@function("firewalld.reload_rules", exclusive=True)
def reload_rules(ctx: Context) -> str:
    """Replace the running settings with the permanent ones."""
    return _cmd(ctx, None, False, "--reload")


@function("firewalld.make_permanent", exclusive=True)
def make_permanent(ctx: Context) -> str:
    """Replace the permanent settings with the running ones."""
    return _cmd(ctx, None, False, "--runtime-to-permanent")


@function("firewalld.default_zone", read_only=True)
def default_zone(ctx: ReadContext) -> str:
    """Give the default zone."""
    return _cmd(ctx, None, False, "--get-default-zone")


@function("firewalld.set_default_zone", exclusive=True)
def set_default_zone(ctx: Context, zone: str) -> str:
    """Set the default zone."""
    return _cmd(ctx, None, False, f"--set-default-zone={zone}")


@function("firewalld.list_zones", read_only=True)
def list_zones(ctx: ReadContext, permanent: bool = True) -> dict[str, Any]:
    """Describe every zone."""
    return parse_listing(_cmd(ctx, None, permanent, "--list-all-zones"))


@function("firewalld.list_all", read_only=True)
def list_all(ctx: ReadContext, zone: str | None = None, permanent: bool = True) -> dict[str, Any]:
    """Describe one zone.

    Example: natron exec '*' firewalld.list_all public
    """
    return parse_listing(_cmd(ctx, zone, permanent, "--list-all"))


@function("firewalld.get_zones", read_only=True)
def get_zones(ctx: ReadContext, permanent: bool = True) -> list[str]:
    """List the zones."""
    return _cmd(ctx, None, permanent, "--get-zones").split()


@function("firewalld.get_services", read_only=True)
def get_services(ctx: ReadContext, permanent: bool = True) -> list[str]:
    """List the services that are defined."""
    return _cmd(ctx, None, permanent, "--get-services").split()


@function("firewalld.get_icmp_types", read_only=True)
def get_icmp_types(ctx: ReadContext, permanent: bool = True) -> list[str]:
    """List the ICMP types that can be blocked."""
    return _cmd(ctx, None, permanent, "--get-icmptypes").split()


@function("firewalld.new_zone", exclusive=True)
def new_zone(ctx: Context, zone: str, restart: bool = True) -> str:
    """Define a zone."""
    return _define(ctx, f"--new-zone={zone}", restart)


@function("firewalld.delete_zone", exclusive=True)
def delete_zone(ctx: Context, zone: str, restart: bool = True) -> str:
    """Delete a zone."""
    return _define(ctx, f"--delete-zone={zone}", restart)


@function("firewalld.new_service", exclusive=True)
def new_service(ctx: Context, name: str, restart: bool = True) -> str:
    """Define a service."""
    return _define(ctx, f"--new-service={name}", restart)


@function("firewalld.delete_service", exclusive=True)
def delete_service(ctx: Context, name: str, restart: bool = True) -> str:
    """Delete a service."""
    return _define(ctx, f"--delete-service={name}", restart)


@function("firewalld.list_services", read_only=True)
def list_services(ctx: ReadContext, zone: str | None = None, permanent: bool = True) -> list[str]:
    """List the services that a zone allows."""
    return _cmd(ctx, zone, permanent, "--list-services").split()


@function("firewalld.add_service", exclusive=True)
def add_service(ctx: Context, service: str, zone: str | None = None, permanent: bool = True) -> str:
    """Allow a service in a zone."""
    return _cmd(ctx, zone, permanent, f"--add-service={service}")


@function("firewalld.remove_service", exclusive=True)
def remove_service(ctx: Context, service: str, zone: str | None = None, permanent: bool = True) -> str:
    """Stop allowing a service in a zone."""
    return _cmd(ctx, zone, permanent, f"--remove-service={service}")


@function("firewalld.get_service_ports", read_only=True)
def get_service_ports(ctx: ReadContext, service: str) -> list[str]:
    """List a service's ports."""
    return _cmd(ctx, None, True, f"--service={service}", "--get-ports").split()


@function("firewalld.add_service_port", exclusive=True)
def add_service_port(ctx: Context, service: str, port: str) -> str:
    """Add a port, such as `443/tcp`, to a service."""
    return _cmd(ctx, None, True, f"--service={service}", f"--add-port={port}")


@function("firewalld.remove_service_port", exclusive=True)
def remove_service_port(ctx: Context, service: str, port: str) -> str:
    """Take a port from a service."""
    return _cmd(ctx, None, True, f"--service={service}", f"--remove-port={port}")


@function("firewalld.get_service_protocols", read_only=True)
def get_service_protocols(ctx: ReadContext, service: str) -> list[str]:
    """List a service's protocols."""
    return _cmd(ctx, None, True, f"--service={service}", "--get-protocols").split()


@function("firewalld.add_service_protocol", exclusive=True)
def add_service_protocol(ctx: Context, service: str, protocol: str) -> str:
    """Add a protocol to a service."""
    return _cmd(ctx, None, True, f"--service={service}", f"--add-protocol={protocol}")


@function("firewalld.remove_service_protocol", exclusive=True)
def remove_service_protocol(ctx: Context, service: str, protocol: str) -> str:
    """Take a protocol from a service."""
    return _cmd(ctx, None, True, f"--service={service}", f"--remove-protocol={protocol}")


@function("firewalld.get_masquerade", read_only=True)
def get_masquerade(ctx: ReadContext, zone: str | None = None, permanent: bool = True) -> bool:
    """Tell whether a zone masquerades."""
    return any(each["masquerade"] == ["yes"] for each in list_all(ctx, zone, permanent).values())


@function("firewalld.add_masquerade", exclusive=True)
def add_masquerade(ctx: Context, zone: str | None = None, permanent: bool = True) -> str:
    """Make a zone masquerade."""
    return _cmd(ctx, zone, permanent, "--add-masquerade")


@function("firewalld.remove_masquerade", exclusive=True)
def remove_masquerade(ctx: Context, zone: str | None = None, permanent: bool = True) -> str:
    """Stop a zone masquerading."""
    return _cmd(ctx, zone, permanent, "--remove-masquerade")


@function("firewalld.list_ports", read_only=True)
def list_ports(ctx: ReadContext, zone: str, permanent: bool = True) -> list[str]:
    """List the ports that a zone allows."""
    return _cmd(ctx, zone, permanent, "--list-ports").split()


@function("firewalld.add_port", exclusive=True)
def add_port(ctx: Context, zone: str, port: str, permanent: bool = True, force_masquerade: bool = False) -> str:
    """Allow a port, such as `443/tcp`, in a zone."""
    return _cmd(ctx, zone, permanent, f"--add-port={port}", *["--add-masquerade"] * force_masquerade)


@function("firewalld.remove_port", exclusive=True)
def remove_port(ctx: Context, zone: str, port: str, permanent: bool = True) -> str:
    """Stop allowing a port in a zone."""
    return _cmd(ctx, zone, permanent, f"--remove-port={port}")


@function("firewalld.list_port_fwd", read_only=True)
def list_port_fwd(ctx: ReadContext, zone: str, permanent: bool = True) -> list[dict[str, str]]:
    """Describe a zone's port forwards."""
    keys = ("Source port", "Protocol", "Destination port", "Destination address")
    return [
        {key: part.partition("=")[2] for key, part in zip(keys, line.split(":", 3), strict=True)}
        for line in _cmd(ctx, zone, permanent, "--list-forward-ports").split()
    ]


@function("firewalld.add_port_fwd", exclusive=True)
def add_port_fwd(
    ctx: Context,
    zone: str,
    src: str,
    dest: str,
    proto: str = "tcp",
    dstaddr: str = "",
    permanent: bool = True,
    force_masquerade: bool = False,
) -> str:
    """Forward a port to another, here or at `dstaddr`."""
    option = f"--add-forward-port={forward(src, dest, proto, dstaddr)}"
    return _cmd(ctx, zone, permanent, option, *["--add-masquerade"] * force_masquerade)


@function("firewalld.remove_port_fwd", exclusive=True)
def remove_port_fwd(
    ctx: Context, zone: str, src: str, dest: str, proto: str = "tcp", dstaddr: str = "", permanent: bool = True
) -> str:
    """Stop forwarding a port."""
    return _cmd(ctx, zone, permanent, f"--remove-forward-port={forward(src, dest, proto, dstaddr)}")


@function("firewalld.list_icmp_block", read_only=True)
def list_icmp_block(ctx: ReadContext, zone: str, permanent: bool = True) -> list[str]:
    """List the ICMP types that a zone blocks."""
    return _cmd(ctx, zone, permanent, "--list-icmp-blocks").split()


@function("firewalld.block_icmp", exclusive=True)
def block_icmp(ctx: Context, zone: str, icmp: str, permanent: bool = True) -> str:
    """Block an ICMP type in a zone."""
    return _cmd(ctx, zone, permanent, f"--add-icmp-block={icmp}")


@function("firewalld.allow_icmp", exclusive=True)
def allow_icmp(ctx: Context, zone: str, icmp: str, permanent: bool = True) -> str:
    """Stop blocking an ICMP type in a zone."""
    return _cmd(ctx, zone, permanent, f"--remove-icmp-block={icmp}")


@function("firewalld.get_interfaces", read_only=True)
def get_interfaces(ctx: ReadContext, zone: str, permanent: bool = True) -> list[str]:
    """List a zone's interfaces."""
    return _cmd(ctx, zone, permanent, "--list-interfaces").split()


@function("firewalld.add_interface", exclusive=True)
def add_interface(ctx: Context, zone: str, interface: str, permanent: bool = True) -> str:
    """Put an interface in a zone."""
    return _cmd(ctx, zone, permanent, f"--add-interface={interface}")


@function("firewalld.remove_interface", exclusive=True)
def remove_interface(ctx: Context, zone: str, interface: str, permanent: bool = True) -> str:
    """Take an interface from a zone."""
    return _cmd(ctx, zone, permanent, f"--remove-interface={interface}")


@function("firewalld.get_sources", read_only=True)
def get_sources(ctx: ReadContext, zone: str, permanent: bool = True) -> list[str]:
    """List the source addresses that belong to a zone."""
    return _cmd(ctx, zone, permanent, "--list-sources").split()


@function("firewalld.add_source", exclusive=True)
def add_source(ctx: Context, zone: str, source: str, permanent: bool = True) -> str:
    """Put a source address or network in a zone."""
    return _cmd(ctx, zone, permanent, f"--add-source={source}")


@function("firewalld.remove_source", exclusive=True)
def remove_source(ctx: Context, zone: str, source: str, permanent: bool = True) -> str:
    """Take a source from a zone."""
    return _cmd(ctx, zone, permanent, f"--remove-source={source}")


@function("firewalld.get_rich_rules", read_only=True)
def get_rich_rules(ctx: ReadContext, zone: str, permanent: bool = True) -> list[str]:
    """List a zone's rich rules."""
    return _cmd(ctx, zone, permanent, "--list-rich-rules").splitlines()


@function("firewalld.add_rich_rule", exclusive=True)
def add_rich_rule(ctx: Context, zone: str, rule: str, permanent: bool = True) -> str:
    """Add a rich rule to a zone."""
    return _cmd(ctx, zone, permanent, f"--add-rich-rule={rule}")


@function("firewalld.remove_rich_rule", exclusive=True)
def remove_rich_rule(ctx: Context, zone: str, rule: str, permanent: bool = True) -> str:
    """Take a rich rule from a zone."""
    return _cmd(ctx, zone, permanent, f"--remove-rich-rule={rule}")
