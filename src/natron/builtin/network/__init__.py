"""A server's interfaces, routes and sockets."""

from typing import TYPE_CHECKING

from natron.sdk.exports import lazily

if TYPE_CHECKING:
    from natron.builtin.network.functions.addresses import as_address as as_address
    from natron.builtin.network.functions.probes import HostName as HostName
    from natron.builtin.network.functions.probes import as_host as as_host
else:
    __getattr__ = lazily(
        __name__, as_address="functions.addresses", HostName="functions.probes", as_host="functions.probes"
    )
