"""What the rest of the master asks about Salt's keys. It works while the master is down, too."""

from __future__ import annotations

from natron.master.core import Master
from natron.master.salt_gateway import identity, takeover
from natron.master.salt_gateway.crypto import PrivateKey, fingerprint
from natron.master.salt_gateway.signin import salt_key
from natron.store.minions import KeyRow
from natron.wire.adoption import authority_statement


class Keys:
    """The master's `SaltKeys`."""

    def __init__(self, master: Master, own: PrivateKey | None = None) -> None:
        self._master, self._own = master, own
        self._vouched: dict[str, bytes] = {}

    def accepted(self, minion_id: str, public_key: str) -> KeyRow:
        return salt_key(minion_id, public_key, "accepted")

    async def fingerprint(self) -> str:
        return fingerprint((await self._own_key()).public_pem)

    async def vouch(self, authority: str) -> bytes:
        if authority not in self._vouched:
            self._vouched[authority] = (await self._own_key()).vouch(authority_statement(authority))
        return self._vouched[authority]

    async def export(self) -> dict[str, list[str]]:
        return await takeover.export_to_salt(self._master)

    async def _own_key(self) -> PrivateKey:
        return self._own or await identity.private_key(self._master.opts, self._master.store, identity.MASTER)
