"""The grains that may ask DNS. A resolver that does not answer costs each group `DNS_TIMEOUT` seconds at most."""

from __future__ import annotations

import contextlib
import socket
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from natron.config import Config
from natron.grains.interfaces import list_interfaces, sorted_addresses
from natron.grains.probe import Facts

DNS_TIMEOUT = 3.0
MAX_REVERSE_LOOKUPS = 64
T = TypeVar("T")


def answers_in_time(ask: Callable[[Any], T], questions: Sequence[Any]) -> dict[Any, T]:
    """Ask the system's resolver, which has no timeout of its own, several questions at once."""
    answers: dict[Any, T] = {}

    def record(question: Any) -> None:
        with contextlib.suppress(OSError, UnicodeError):
            answers[question] = ask(question)

    threads = [threading.Thread(target=record, args=[question], daemon=True) for question in questions]
    deadline = time.monotonic() + DNS_TIMEOUT
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    return dict(answers)


def _canonical_name(name: str) -> str:
    return socket.getaddrinfo(name, 0, type=socket.SOCK_STREAM, flags=socket.AI_CANONNAME)[0][3]


def fully_qualified_name() -> str:
    name = socket.gethostname()
    return answers_in_time(_canonical_name, [name]).get(name) or name


def host(opts: Config) -> Facts:
    fqdn = fully_qualified_name()
    return {"fqdn": fqdn, "host": fqdn.partition(".")[0], "domain": fqdn.partition(".")[2]}


def addresses(opts: Config) -> Facts:
    fqdn, families = fully_qualified_name(), {"fqdn_ip4": socket.AF_INET, "fqdn_ip6": socket.AF_INET6}
    answers = answers_in_time(lambda grain: socket.getaddrinfo(fqdn, None, families[grain]), list(families))
    return {grain: sorted({entry[4][0] for entry in answers.get(grain, ())}) for grain in families}


def reverse(opts: Config) -> Facts:
    return {"fqdns": reverse_names() if opts.enable_fqdns_grains else []}


def reverse_names() -> list[str]:
    """The names that this machine's addresses resolve to."""
    interfaces = list_interfaces().values()
    own = [*sorted_addresses(interfaces, 4), *sorted_addresses(interfaces, 6)]
    routable = [address for address in own if address != "::1" and not address.startswith(("127.", "fe80:"))]
    answers = answers_in_time(socket.gethostbyaddr, routable[:MAX_REVERSE_LOOKUPS]).values()
    return sorted({each for name, aliases, _ in answers for each in (name, *aliases) if each == name or "." in each})
