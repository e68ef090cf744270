"""The keys that the master shares with each Salt minion, and how it knows whom a request is from."""

from __future__ import annotations

import hmac
import logging
import time
from typing import Annotated, Any, NamedTuple

import msgspec

from natron.errors import LimitError, LinkError
from natron.master.core import Master
from natron.master.peers import Peer
from natron.master.permissions import NOTHING, Caller
from natron.master.salt_gateway import codec
from natron.master.salt_gateway.crypto import DEFAULT_SIGNING, DEFAULT_WRAPPING, PublicKey, SharedKey
from natron.store.minions import KeyRow
from natron.wire.frames import pack

log = logging.getLogger(__name__)

PROVING_VERSION = 3
"""From this version of the protocol on, a request proves its sender."""
OLDEST_VERSION = 2
REPLAY_SECONDS = 300
_MOST_NONCES = 100_000
_MOST_SECRETS = 10_000


class Envelope(msgspec.Struct):
    enc: bytes
    load: Any
    version: int = 0
    id: bytes | None = None
    enc_algo: bytes = DEFAULT_WRAPPING.encode()
    sig_algo: bytes = DEFAULT_SIGNING.encode()


class Heading(msgspec.Struct):
    """What every sealed request has."""

    cmd: str
    nonce: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{32}\Z")]
    id: str | None = None
    ts: float | None = None


class Session:
    """It lasts until the master stops or the key is no longer accepted. A minion's processes all share it."""

    def __init__(self, peer: Peer, public_pem: str) -> None:
        self.peer, self.public_pem = peer, public_pem
        self.key, self.publications = SharedKey(), SharedKey()
        self.secrets: dict[str, None] = {}
        """Those of the pillars that it has had, oldest first."""
        self.next_search = 0.0
        """When to look for those that it had before this master started. Never, once they have been found."""
        self.is_starting = False
        """Whether it has asked for its pillar since its last start event, as a minion that really starts does."""
        self._token = b""
        self._nonces: dict[int, float] = {}
        self._newest = 0.0

    def learn(self, secrets: list[str]) -> None:
        """Older ones stay, since they are still in the files that the next run will show a diff of."""
        current = dict.fromkeys(secrets)
        self.secrets = dict.fromkeys([each for each in self.secrets if each not in current][-_MOST_SECRETS:]) | current

    def has_token(self, token: bytes) -> bool:
        if not (self._token and hmac.compare_digest(token, self._token)):
            if not PublicKey(self.public_pem).has_signed_bare(b"salt", token):
                return False
            self._token = token
        return True

    def is_too_old(self, sent: float) -> bool:
        """By the minion's own clock, so that a wrong one does not cut it off. A new key voids all that was recorded."""
        if sent >= self._newest - REPLAY_SECONDS:
            self._newest = max(self._newest, sent)
            return False
        self.key, self._nonces, self._newest = SharedKey(), {}, 0.0
        return True

    def is_repeat(self, nonce: str, sent: float) -> bool:
        if (number := int(nonce, 16)) in self._nonces:
            return True
        while self._nonces and self._nonces[oldest := next(iter(self._nonces))] < self._newest - REPLAY_SECONDS:
            del self._nonces[oldest]
        if len(self._nonces) >= _MOST_NONCES:
            raise LimitError(f"{self.peer.name} has made over {_MOST_NONCES} requests in {REPLAY_SECONDS} seconds")
        self._nonces[number] = sent
        return False


class Request(NamedTuple):
    """A sealed request that has been opened."""

    cmd: str
    fields: dict[str, Any]
    peer: Peer
    session: Session | None
    """None for a request of version 2 that names no minion."""
    key: SharedKey
    nonce: str
    sent: float
    version: int
    wrapping: str
    signing: str


class Sessions:
    def __init__(self, master: Master) -> None:
        self.common = SharedKey()
        """Seals probes to subscribers that are not yet identified. Minions of version 2 have no other key."""
        self.oldest_version = max(master.opts.minimum_auth_version, OLDEST_VERSION)
        self._master = master
        self._sessions: dict[str, Session] = {}
        self._nobody = Peer(Caller("minion", "", NOTHING))

    def of(self, key: KeyRow) -> Session:
        """For an accepted key."""
        if (session := self._sessions.get(key.minion_id)) is None:
            caller = Caller("minion", key.minion_id, self._master.policy.for_minion(key.minion_id))
            session = self._sessions[key.minion_id] = Session(Peer(caller), key.public_key)
        return session

    def is_current(self, session: Session) -> bool:
        return self._sessions.get(session.peer.name) is session

    def end(self, minion_ids: list[str]) -> None:
        if [self._sessions.pop(each) for each in minion_ids if each in self._sessions]:
            self.common = SharedKey()

    def allows(self, minion_id: str, version: int) -> bool:
        """A minion that has proved itself can never go back to a version in which anyone could pass for it."""
        return version >= max(self.oldest_version, self._master.roster.data("protocol", minion_id).get("proved", 0))

    def note_version(self, minion_id: str, version: int, is_proved: bool) -> None:
        """For the list of those that need upgrading. Only a proved version counts for more."""
        known = self._master.roster.data("protocol", minion_id)
        if "proved" not in known and known != (facts := {"proved" if is_proved else "claimed": version}):
            self._master.roster.remember("protocol", minion_id, pack(facts))

    def open(self, envelope: Envelope, address: str) -> Request | None:
        """None if the minion must sign in again."""
        version = min(envelope.version, PROVING_VERSION)
        is_proving = version == PROVING_VERSION
        session = self._sessions.get(codec.text(envelope.id or b""))
        if version < self.oldest_version or not isinstance(envelope.load, bytes) or (is_proving and not session):
            return None
        key = session.key if session and is_proving else self.common
        if (plain := key.open(envelope.load)) is None:
            return None
        heading = codec.read_as(Heading, fields := codec.unpack(plain))
        token = fields.pop("tok", None)
        if codec.is_too_deep([value for name, value in fields.items() if name != "return"]):
            raise LimitError(f"A request is nested over {codec.MAX_DEPTH} levels deep")
        if not is_proving:
            session = self._sessions.get(heading.id or "")
            if heading.id and not (session and self.allows(heading.id, version)):
                return None
        sent = heading.ts if is_proving and heading.ts is not None else time.time()
        if session:
            if is_proving or token is not None:
                self._check_sender(session, heading, token, is_proving)
            if session.is_too_old(sent):
                return None
            self.note_version(session.peer.name, version, is_proving)
            session.peer.address = address
        algorithms = codec.text(envelope.enc_algo), codec.text(envelope.sig_algo)
        peer = session.peer if session else self._nobody
        return Request(heading.cmd, fields, peer, session, key, heading.nonce, sent, version, *algorithms)

    def _check_sender(self, session: Session, heading: Heading, token: Any, is_proving: bool) -> None:
        name, limit = session.peer.name, self._master.opts.request_server_ttl
        if heading.id != name:
            raise LinkError(f"A request of {name} names another minion")
        if not isinstance(token, str | bytes) or not session.has_token(codec.binary(token)):
            raise LinkError(f"A request of {name} is not signed by its key")
        if is_proving and (heading.ts is None or (limit and not abs(time.time() - heading.ts) <= limit)):
            raise LinkError(f"A request of {name} has no date within request_server_ttl", hint="Check its clock")
