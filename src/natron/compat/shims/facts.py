"""`salt.grains.core`. Each function collects afresh, so users' own grains have no part in it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from natron.compat.scope import current
from natron.grains.core import CoreGrains

_NOT_OS_DATA = ("agent", "names", "network", "storage")


def _collector(keys: str) -> Callable[[], dict[str, Any]]:
    def collect() -> dict[str, Any]:
        core = CoreGrains(current().opts)
        groups = {key: core.collect(str(core.group_of(key))) for key in keys.split()}
        return {key: group[key] for key, group in groups.items() if key in group}

    return collect


hostname = _collector("localhost fqdn host domain")
ip_fqdn = _collector("ipv4 ipv6 fqdn_ip4 fqdn_ip6")
default_gateway = _collector("ip_gw ip4_gw ip6_gw")
ip_interfaces, ip4_interfaces, ip6_interfaces, hwaddr_interfaces = map(
    _collector, ("ip_interfaces", "ip4_interfaces", "ip6_interfaces", "hwaddr_interfaces")
)
fqdns, dns, get_machine_id, kernelparams, locale_info = map(
    _collector, ("fqdns", "dns", "machine_id", "kernelparams", "locale_info")
)


def os_data() -> dict[str, Any]:
    core = CoreGrains(current().opts)
    groups = (group for group in core.groups() if group.partition(".")[0] not in _NOT_OS_DATA)
    return {key: value for group in groups for key, value in core.collect(group).items()}
