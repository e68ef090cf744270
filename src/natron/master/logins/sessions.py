"""Logs people in, and turns their tokens back into callers. The store holds only each token's digest."""

from __future__ import annotations

import asyncio
import hmac
import secrets
import time
from functools import partial
from typing import Any, NamedTuple

import msgspec

from natron.config import Config
from natron.errors import AuthenticationError, NatronError, RefusedError
from natron.master.audit import Audit
from natron.master.feed import Feed
from natron.master.logins.systems import CHECKERS, SHARED_SECRET, Admission, Standing, Systems, own_systems
from natron.master.logins.throttle import Throttle
from natron.master.permissions import Caller, Policy
from natron.master.workers import WorkerPool
from natron.store import tokens as stored
from natron.store.database import Store
from natron.store.tokens import TokenRow, digest_of
from natron.wire.child import Task
from natron.wire.fleet import REACTOR_USER
from natron.wire.frames import pack, unpack
from natron.wire.from_operator import HeldLogin, LoginTerms, NewLogin

INVITATION = "invitation"
"""The system whose passwords are codes that work once."""
_SESSION = "session"
_EVERYTHING = [".*", "@runner", "@wheel"]
_INVITATION_SECONDS = 3600
_CHECKS_AT_ONCE, _CHECK_SECONDS = 8, 30
_REREAD_SECONDS = 5
"""How long a session is trusted before its token and its user are looked up again."""
UNWATCHED_SECONDS = 900
"""The longest life of a session whose user cannot be looked up without the password."""
_CLOCK_SLACK = 600
_MAX_REMEMBERED = 10_000


class Identity(msgspec.Struct):
    """What is stored with a token. The config's permissions are not, so that a change to them holds at once."""

    version: int
    eauth: str
    user: str
    groups: list[str]
    start: float
    credential: str | None = ""
    """A digest, keyed with the token, of what changes with the user's password. None if the system does not tell."""
    access_list: list[Any] | None = None
    """The permissions that a module of `_auth` gave at the login, which replace those of the config."""


class Session(NamedTuple):
    identity: Identity
    expires: float
    access_list: list[Any]
    caller: Caller

    def described(self) -> LoginTerms:
        who = self.identity
        return LoginTerms(user=who.user, eauth=who.eauth, start=who.start, expire=self.expires, perms=self.access_list)


class Sessions:
    def __init__(self, opts: Config, policy: Policy, store: Store, feed: Feed, audit: Audit) -> None:
        self._opts, self._policy, self._store, self._audit = opts, policy, store, audit
        self._systems = Systems(opts, policy, own_systems(opts))
        self._throttle = Throttle()
        self._turns = asyncio.Semaphore(_CHECKS_AT_ONCE)
        self._checkers = WorkerPool(opts, 2, limit=_CHECKS_AT_ONCE)
        self._remembered: dict[str, tuple[float, Session]] = {}
        self._revocations = 0
        self._logout_news = feed.topic("logout", lambda sender: self._forget_all())

    async def log_in(self, eauth: str, user: str, password: str, source: str, lifetime: float | None) -> NewLogin:
        token = secrets.token_hex(32)
        try:
            identity = await self._identify(eauth, user, password, source)
            lifetime = self._systems.lifetime(eauth, identity.user, lifetime)
            standing = await self._standing(identity)
            identity.credential = _keyed(token, standing) if standing else None
            session = self._session(
                identity, time.time() + (lifetime if standing else min(lifetime, UNWATCHED_SECONDS))
            )
        except NatronError as error:
            self._audit.refused(user, error.message, eauth=eauth, source=source)
            raise
        await self._store.change(stored.save, TokenRow(digest_of(token), _SESSION, session.expires, pack(identity)))
        self._audit.record("login", identity.user, eauth=eauth, source=source)
        return {"token": token, **session.described()}

    async def _identify(self, eauth: str, user: str, password: str, source: str) -> Identity:
        if eauth == INVITATION:  # No code can be guessed, so old links need not lock out a new one.
            return await self._accept_invitation(password)
        if eauth not in self._systems:
            raise AuthenticationError(f"{eauth!r} is not one of the master's external_auth systems")
        self._throttle.check(user, source)
        async with self._turns:
            self._throttle.check(user, source)  # Guesses made in parallel queue here, and so are counted too.
            if (admission := await self._admit(eauth, user, password)) is None:
                self._throttle.failed(user, source)
                raise AuthenticationError("The user name or the password is wrong")
        self._throttle.succeeded(user, source)
        return Identity(1, eauth, user, admission.groups, time.time(), access_list=admission.access_list)

    async def _admit(self, eauth: str, user: str, password: str) -> Admission | None:
        # PAM reads a password only as far as a NUL.
        if not password or "\0" in password or not _is_plain_name(user):
            return None
        ask = partial(self._checkers.call, subject=f"The {eauth} login", deadline=_CHECK_SECONDS)
        if eauth in self._systems.own:
            admission = await ask(Task("natron.master.logins.own:admit", [eauth, user, password]))
            return admission and Admission(*admission)
        if eauth == SHARED_SECRET:
            is_right = hmac.compare_digest(digest_of(password), digest_of(self._opts[SHARED_SECRET]))
            return Admission([]) if is_right else None
        groups = await ask(Task(f"{CHECKERS[eauth]}:groups_if_valid", [user, password]))
        return None if groups is None else Admission(groups)

    async def _standing(self, who: Identity) -> Standing | None:
        if who.eauth in self._systems.own:
            return None
        if who.eauth not in CHECKERS:
            return Standing(str(self._opts.get(SHARED_SECRET)) if who.eauth == SHARED_SECRET else "", who.groups)
        look_up, subject = Task(f"{CHECKERS[who.eauth]}:standing", [who.user]), f"The {who.eauth} look-up"
        found = await self._checkers.call(look_up, subject=subject, deadline=_CHECK_SECONDS)
        return found and Standing(*found)

    async def _as_of_now(self, token: str, who: Identity) -> Identity:
        """With the user's present groups. The session ends if the user is gone, or has another password."""
        if who.start > time.time() + _CLOCK_SLACK:
            raise AuthenticationError("The token was made under a clock that was ahead", hint="Log in again")
        if who.credential is None or who.eauth not in self._systems:
            return who
        standing = await self._standing(who)
        if standing is None or not hmac.compare_digest(_keyed(token, standing), who.credential):
            await self._revoke([(_SESSION, digest_of(token))])
            raise AuthenticationError(f"The account or the password of {who.user} has changed", hint="Log in again")
        return msgspec.structs.replace(who, groups=standing.groups)

    def _session(self, identity: Identity, expires: float) -> Session:
        eauth, user = identity.eauth, identity.user
        entries = _EVERYTHING if eauth == INVITATION else self._systems.access_list(eauth, user, identity.groups)
        if identity.access_list is not None and eauth in self._systems.own:
            entries = identity.access_list
        if not entries:
            raise AuthenticationError(f"external_auth gives {user} no permissions under {eauth}")
        caller = Caller("user", user, self._policy.grants(entries), eauth)
        if any(self._policy.bars_user(name) for name in (user, user.lower())):
            raise RefusedError(f"publisher_acl_blacklist forbids the user {user}")
        return Session(identity, expires, entries, caller)

    async def find(self, token: str, source: str) -> Session:
        """The session of a token that is valid now."""
        digest = digest_of(token)
        until, session = self._remembered.get(digest, (0, None))
        if session and time.monotonic() < until and time.time() < session.expires:
            return session
        revocations = self._revocations
        row = await self._store.read(stored.find, _SESSION, digest) if token else None
        try:
            if row is None:
                raise AuthenticationError("The token is unknown, expired or revoked" if token else "Log in first")
            session = self._session(await self._as_of_now(token, _identity(row)), row.expires)
        except RefusedError as error:
            self._audit.refused(_identity(row).user if row else "", error.message, source=source)
            raise
        if len(self._remembered) >= _MAX_REMEMBERED:
            self._remembered.clear()
        if revocations == self._revocations:
            self._remembered[digest] = time.monotonic() + _REREAD_SECONDS, session
        return session

    async def log_out(self, token: str, source: str) -> None:
        session = await self.find(token, source)
        await self._revoke([(_SESSION, digest_of(token))])
        self._audit.record("logout", session.identity.user, source=source)

    async def listing(self) -> list[HeldLogin]:
        sessions = [(_identity(row), row.expires) for row in await self._store.read(stored.valid, _SESSION)]
        return [{"user": who.user, "eauth": who.eauth, "start": who.start, "expire": ends} for who, ends in sessions]

    async def revoke_user(self, user: str) -> int:
        rows = [row for kind in (_SESSION, INVITATION) for row in await self._store.read(stored.valid, kind)]
        theirs = [(row.kind, row.digest) for row in rows if _identity(row).user.casefold() == user.casefold()]
        await self._revoke(theirs)
        return len(theirs)

    async def _revoke(self, tokens: list[tuple[str, str]]) -> None:
        await asyncio.gather(*(self._store.change(stored.revoke, *token) for token in tokens))
        self._forget_all()
        self._logout_news.tell()

    def _forget_all(self) -> None:
        self._revocations += 1
        self._remembered.clear()

    async def invite(self, user: str) -> str:
        """A code that logs `user` in once, with every permission."""
        code, now = secrets.token_urlsafe(24), time.time()
        identity = pack(Identity(1, INVITATION, user, [], now))
        await self._store.change(
            stored.save, TokenRow(digest_of(code), INVITATION, now + _INVITATION_SECONDS, identity)
        )
        return code

    async def _accept_invitation(self, code: str) -> Identity:
        row = await self._store.read(stored.find, INVITATION, digest_of(code))
        if row is None or not await self._store.change(stored.revoke, INVITATION, row.digest):
            reason = "This invitation has been used, has expired, or is not this master's"
            raise AuthenticationError(reason, hint="Get a new link with natron api --invite NAME")
        return _identity(row)

    def close(self) -> None:
        self._checkers.close()


def _keyed(token: str, standing: Standing) -> str:
    """The store has no token, so this is of no use for guessing the password."""
    return hmac.new(token.encode(), standing.credential.encode(errors="surrogatepass"), "sha256").hexdigest()


def _identity(row: TokenRow) -> Identity:
    return msgspec.convert(unpack(row.data), Identity)


def _is_plain_name(user: str) -> bool:
    return bool(user) and user.isprintable() and user == user.strip() and not user.startswith(REACTOR_USER)
