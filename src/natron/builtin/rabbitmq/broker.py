"""The local node. Its tools take a second to start, so one export of its definitions serves a whole run.

Definitions are also how changes go in: an import reads a private file, so no password is on a command line.
"""

from __future__ import annotations

import base64
import hashlib
import hmac
import json
import os
import re
import tempfile
from collections.abc import Mapping
from typing import Any, NamedTuple

from natron.host.access import find_uid
from natron.host.host import Host
from natron.sdk import ArgumentError, CommandError, Missing, ReadContext
from natron.sdk.url_logins import hide_logins

Record = dict[str, Any]
"""One user, policy or the like, as RabbitMQ exports it. Each version adds fields, which must go back as they came."""
Definitions = Mapping[str, list[Record]]
_HASHING = "rabbit_password_hashing_"


def _exports(host: Host) -> dict[tuple[int, str | None], Definitions]:
    return {}


class Broker(NamedTuple):
    ctx: ReadContext
    runas: str | None

    def _run(self, program: str, arguments: tuple[str, ...]) -> str:
        # Debian's wrapper hands its arguments to a shell, within double quotes.
        for each in arguments:
            if re.search(r"[$`\\\n]", each):
                raise ArgumentError(f"{each!r} cannot be given to {program}: it has $, `, \\ or a line break")
        done = self.ctx.query([program, *arguments], user=self.runas, env={"LC_ALL": "C.UTF-8"})
        if not done.ok and (node := re.search(r"unable to perform an operation on node '(.*?)'", done.stderr)):
            raise Missing(f"The RabbitMQ node {node[1]} is not running, cannot be reached or has another cookie")
        return done.check().stdout.strip()

    def ask(self, *arguments: str) -> str:
        return self._run("rabbitmqctl", arguments)

    def _parsed(self, program: str, *arguments: str) -> Any:
        text = self._run(program, ("--quiet", *arguments))
        try:
            return json.loads(text[next(re.finditer(r"^[\[{]", text, re.M)).start() :])  # Warnings may come first.
        except (StopIteration, ValueError):
            raise CommandError(f"{program} {arguments[0]} gave no JSON", hint="This needs RabbitMQ 3.8.2") from None

    def table(self, *arguments: str) -> Any:
        return self._parsed("rabbitmqctl", *arguments, "--formatter", "json")

    def tell(self, command: str, *names: str, option: str = "", program: str = "rabbitmqctl") -> str:
        self.ctx.host.provider(_exports).clear()
        return self._run(program, (command, *filter(None, [option]), "--", *names))

    @property
    def definitions(self) -> Definitions:
        kept, key = self.ctx.host.provider(_exports), (self.ctx.host.outside_changes, self.runas)
        if key not in kept:
            kept.clear()
            exported = self._parsed("rabbitmqctl", "export_definitions", "-")
            kept[key] = {kind: records for kind, records in exported.items() if isinstance(records, list)}
            for user in exported["users"]:
                if isinstance(user["tags"], str):  # Before RabbitMQ 3.9.
                    user["tags"] = re.findall("[^,]+", user["tags"])
            hide_logins(self.ctx, *(each["value"] for each in exported.get("parameters", ())))
        return kept[key]

    def all(self, kind: str, **fields: Any) -> list[Record]:
        return [each for each in self.definitions.get(kind, ()) if fields.items() <= each.items()]

    def one(self, kind: str, **fields: Any) -> Record | None:
        return next(iter(self.all(kind, **fields)), None)

    def load(self, definitions: Definitions) -> str:
        """Add or replace records. An import does not promise to report each failure, so they are looked for after."""
        users = [each | {"tags": ",".join(each["tags"])} for each in definitions.get("users", ())]
        # RabbitMQ 4 waits for ever on standard input. Started by root, Debian's tools become the user rabbitmq.
        with tempfile.NamedTemporaryFile(prefix="natron-", suffix=".json", dir="/tmp", buffering=0) as file:
            file.write(json.dumps({**definitions, "users": users}).encode())
            if os.geteuid() == 0:
                reader = self.runas or self.ctx.host.shell.user or "root"
                os.fchown(file.fileno(), find_uid("rabbitmq" if reader == "root" else reader) or 0, -1)
            text = self.tell("import_definitions", file.name)
        for kind, records in definitions.items():
            for record in records:
                if not self.all(
                    kind, **{key: each for key, each in record.items() if key not in ("limits", "metadata")}
                ):
                    raise CommandError(
                        f"RabbitMQ did not take up {record.get('name', 'one')} of its {kind}: see its log"
                    )
        return text

    def plugins(self) -> dict[str, str]:
        """Each plugin, and whether it is `enabled`, `implicit` because another needs it, or `not_enabled`."""
        listed = self._parsed("rabbitmq-plugins", "list", "--formatter", "json")["plugins"]
        return {each["name"]: each["enabled"] for each in listed}

    def messages(self, vhost: str) -> int:
        """How many its queues hold. One that cannot be asked may hold some."""
        counts = (each.get("messages") for each in self.table("list_queues", f"--vhost={vhost}", "messages"))
        return sum(count if isinstance(count, int) else 1 for count in counts)


def with_password(user: Record, password: str | None) -> Record:
    """Without one, the user can log in only by other means, such as a certificate."""
    algorithm, salt = user.get("hashing_algorithm") or f"{_HASHING}sha256", os.urandom(4)
    algorithm = f"{_HASHING}sha256" if algorithm.endswith("md5") else algorithm
    hashed = base64.b64encode(salt + _digest(algorithm, salt, password)).decode() if password else ""
    return user | {"hashing_algorithm": algorithm, "password_hash": hashed}


def has_password(user: Record, password: str | None) -> bool:
    stored = base64.b64decode(user["password_hash"] or "")
    if not password or not stored:
        return not password and not stored
    return hmac.compare_digest(stored[4:], _digest(user["hashing_algorithm"] or "md5", stored[:4], password))


def _digest(algorithm: str, salt: bytes, password: str) -> bytes:
    if (name := algorithm.removeprefix(_HASHING)) not in ("sha256", "sha512", "md5"):
        raise CommandError(f"Cannot work with passwords that are hashed by {algorithm}")
    return hashlib.new(name, salt + password.encode()).digest()
