"""One device's session: who may use it, when it logs in, and what it says when it cannot."""

from __future__ import annotations

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple

from natron.config import Config
from natron.data.secrets import Secrets
from natron.devices import facts
from natron.devices.deadline import STOP, Overdue, within
from natron.devices.driver import Driver
from natron.devices.faults import DeviceError, Stopped, describe, is_refusal
from natron.devices.logins import LoginGate, login_backoff
from natron.devices.proxytypes import make_driver
from natron.devices.settings import Settings, passwords_in, read_settings
from natron.errors import ConfigError, MissingExtraError, NatronError
from natron.ports import RenderScope

log = logging.getLogger(__name__)

State = Literal["starting", "connecting", "up", "idle", "down", "refused", "misconfigured"]
MAX_WAIT = 900.0
"""How long a call waits for those ahead of it."""
_LOGOUT_TIMEOUT = 10.0
_GIVE_THE_CONNECTION = ("conn", "get_device")


class _Session(NamedTuple):
    driver: Driver
    connection: Any


_calling: ContextVar[tuple[Device, Any] | None] = ContextVar("natron.devices.calling", default=None)
"""Set in the thread of a call, where a user's proxy module may call itself again through `__proxy__`."""


class Device:
    """Safe to share between threads. `on_change` is called, from any of them, when `state` or `facts` change."""

    def __init__(self, opts: Config, gate: LoginGate | None = None) -> None:
        self.state: State = "starting"
        self.error: str | None = None
        """The last thing that went wrong, even if the device has recovered."""
        self.since = time.time()
        self.retry_at: float | None = None
        """By the monotonic clock."""
        self.has_logged_in = False
        """Since the last trouble."""
        self.settings: Settings | None = None
        self.facts: dict[str, Any] | None = None
        self.memo: dict[Any, Any] = {}
        """The `__context__` of a user's proxy module, which outlasts jobs."""
        self.candidate: Literal["loaded", "lost"] | None = None
        """Uncommitted changes keep an on-demand session open. They are lost if it ends all the same."""
        self.on_change: Callable[[], None] = lambda: None
        self._opts = opts
        self._gate = gate or LoginGate(1)
        self._secrets = Secrets()
        self._driver: Driver | None = None
        self._session: _Session | None = None
        self._backoff = login_backoff()
        self._facts_are_fresh = False
        self._turn = threading.RLock()
        self._depth = 0
        self._lost_in_turn = False
        self._is_lent = False

    @classmethod
    def for_one_job(cls, opts: Config, settings: dict[str, Any]) -> Device:
        """A device that is not the minion's own. It logs in for each use, and its facts are not asked for."""
        device = cls(opts)
        device.configure(settings | {"always_alive": False})
        device._facts_are_fresh = True
        return device

    # These never wait, so the daemon's event loop may call them.

    def configure(self, proxy: Any, pillar_errors: list[str] | None = None) -> None:
        """Take the `proxy` mapping. Other settings than before earn a new login, even after a refusal."""
        self._secrets.add(*passwords_in(proxy))
        try:
            if pillar_errors and not proxy:
                raise ConfigError(f"The pillar did not render: {'; '.join(pillar_errors)}")
            settings = read_settings(self._opts, proxy)
        except ConfigError as error:
            self.settings = None
            self._become("misconfigured", self._describe(error))
            return
        if settings != self.settings:
            self.settings, self._facts_are_fresh = settings, False
            self.facts = facts.recall(self._opts, settings)
            self.allow_login()

    def allow_login(self) -> None:
        """Forget a refusal or a back-off."""
        if self.settings:
            self._backoff.reset()
            self.retry_at = None
            self._become("up" if self._session and self._session.driver.settings is self.settings else "idle")
            self.on_change()

    @property
    def has_session(self) -> bool:
        return self._session is not None

    def status(self) -> dict[str, Any]:
        retry_at = self.retry_at if self.state == "down" else None
        return {
            "state": self.state,
            "proxytype": self.settings and self.settings.proxytype,
            "since": _as_time(self.since),
            "last_error": self.error,
            "next_retry": retry_at and _as_time(time.time() + max(retry_at - time.monotonic(), 0)),
        }

    def grains(self) -> dict[str, Any]:
        configured = self._driver.configured_grains() if self._driver else {}
        return facts.proxy_grains() | configured | (self.facts or {}) | {facts.MARK: True}

    # These wait their turn.

    @contextlib.contextmanager
    def turn(self, scope: RenderScope) -> Iterator[None]:
        """Keep the device for several calls, all on one connection: if that is lost, the rest fail."""
        if self._is_calling():
            yield
            return
        if not self._turn.acquire(timeout=MAX_WAIT):
            raise DeviceError(f"{self._opts.id} has been busy with other jobs for {MAX_WAIT:g} seconds")
        self._depth += 1
        try:
            if self._depth == 1:
                self._retire_stale_session(scope)
                self._lost_in_turn = False
            yield
        finally:
            try:
                if self._depth == 1 and not self._stays_open():
                    self._log_out(scope)
            finally:
                self._depth -= 1
                self._turn.release()

    def call(self, scope: RenderScope, what: str, action: Callable[[Any], Any], *, extra_time: float = 0) -> Any:
        """Give `action` the connection, logging in if need be. It is never tried twice, since it may be a change."""
        if calling := self._is_calling():
            return action(calling[1])
        with self.turn(scope):
            if stop := STOP.get():
                stop.check()
            driver, connection = self._session or self._log_in(scope)
            try:
                return self._within(driver.settings.call_timeout + extra_time, connection, lambda: action(connection))
            except Stopped:
                self._drop(f"{what} was killed")
                raise
            except Exception as error:
                log.debug("%s raised on %s", what, self._opts.id, exc_info=True)
                dropped = driver.has_dropped(scope, connection)
                cause = "the device closed the session" if dropped else self._describe(error)
                message = f"{what} failed on {self._opts.id}: {cause}"
                if isinstance(error, NatronError) and not dropped:
                    raise
                if dropped or isinstance(error, Overdue) or not driver.survives(error):
                    self._drop(message)
                raise DeviceError(message) from None

    def driver(self, scope: RenderScope) -> Driver:
        """The driver for the present settings."""
        settings = self.settings
        if not settings or self.state == "misconfigured":
            raise self._trouble()
        if not self._driver or self._driver.settings is not settings:
            try:
                self._driver = make_driver(scope, settings)
            except (ConfigError, MissingExtraError) as error:
                self._driver = None
                self._become("misconfigured", self._describe(error))
                raise self._trouble() from None
        return self._driver

    def function(self, scope: RenderScope, name: str) -> Callable[..., Any] | None:
        """An entry of `__proxy__`. Like any call it logs in, waits its turn and has a deadline."""
        proxytype, _, member = name.partition(".")
        if not self.settings or proxytype != self.settings.proxytype:
            return None
        if not (found := self.driver(scope).function(scope, member)):
            return None
        if member in _GIVE_THE_CONNECTION:
            self._is_lent = True
        return lambda *args, **kwargs: self.call(scope, name, lambda connection: found(connection, *args, **kwargs))

    def lend(self, scope: RenderScope) -> Any:
        """The connection itself, for users' code. The session then stays open, and its use is theirs to guard."""
        self._is_lent = True
        return self.call(scope, "The login", lambda connection: connection)

    def ping(self, scope: RenderScope) -> bool:
        driver = self.driver(scope)
        return self.call(scope, "The ping", lambda connection: driver.ping(scope, connection))

    def tend(self, scope: RenderScope) -> None:
        """Check an open session, and log in if there should be one, or if the facts are still to be learnt."""
        with contextlib.suppress(DeviceError), self.turn(scope):
            if session := self._session:
                is_alive = self.call(scope, "The keepalive", lambda each: session.driver.is_alive(scope, each))
                if not is_alive:
                    self._drop("The session did not answer its keepalive")
        with contextlib.suppress(DeviceError), self.turn(scope):
            wanted = self.driver(scope).settings.always_alive or not self._facts_are_fresh or self.state == "down"
            if wanted and not self._session:
                self._log_in(scope)

    def reconnect(self, scope: RenderScope) -> None:
        """Log in afresh now, whatever happened before."""
        with self.turn(scope):
            self._log_out(scope)
            self._driver = None
            self.allow_login()
            self._log_in(scope)

    def refresh_facts(self, scope: RenderScope) -> None:
        with self.turn(scope):
            if self._session:
                self._learn_facts(scope)
            else:
                self._facts_are_fresh = False
                self._log_in(scope)

    def retire(self, scope: RenderScope) -> None:
        """Log out for good."""
        self.settings, self.error = None, "The proxy no longer serves this device"
        with self.turn(scope):
            self._log_out(scope)

    def _stays_open(self) -> bool:
        return bool(self.settings and (self.settings.always_alive or self.candidate == "loaded" or self._is_lent))

    def _log_in(self, scope: RenderScope) -> _Session:
        if self._lost_in_turn:
            raise DeviceError(self.error or "The session was lost")
        if self.state == "refused" or (self.retry_at and time.monotonic() < self.retry_at):
            raise self._trouble()
        driver = self.driver(scope)
        self._become("down" if self._backoff.failures else "connecting")
        try:
            with self._gate.place(is_retry=self._backoff.failures > 0):
                connection = self._within(driver.settings.login_timeout, None, lambda: driver.open(scope), driver.sever)
        except Stopped:
            self._become("down" if self._backoff.failures else "idle")
            raise
        except Exception as error:
            log.debug("The login to %s raised", self._opts.id, exc_info=True)
            if driver.settings is not self.settings:
                return self._log_in(scope)
            self._note_failed_login(error)
            raise self._trouble() from None
        session = self._session = _Session(driver, connection)
        self._backoff.reset()
        self.retry_at, self.has_logged_in = None, True
        if not self._facts_are_fresh:
            self._learn_facts(scope)
        if self._session is not session:  # It logs in again at once, as facts are only tried once.
            self._lost_in_turn = False
            return self._log_in(scope)
        if self.settings:
            self._become("up")
        return session

    def _note_failed_login(self, error: Exception) -> None:
        cause = self._describe(error)
        if is_refusal(error):
            self._become("refused", f"Authentication to {self._opts.id} failed: {cause}")
        else:
            self.retry_at = time.monotonic() + self._backoff.next_pause()
            self._become("down", f"Cannot log in to {self._opts.id}: {cause}")
            self.on_change()

    def _learn_facts(self, scope: RenderScope) -> None:
        assert self._session
        driver = self._session.driver
        self._facts_are_fresh = True
        try:
            learnt = self.call(scope, "Reading the facts", lambda connection: driver.facts(scope, connection))
        except NatronError as error:
            self.error = self._describe(error)
            log.warning("%s", self.error)
            return
        if learnt != self.facts and driver.settings is self.settings:
            self.facts = learnt
            if learnt:
                facts.remember(self._opts, driver.settings, learnt)
            self.on_change()

    def _retire_stale_session(self, scope: RenderScope) -> None:
        if session := self._session:
            if session.driver.settings is not self.settings:
                self._log_out(scope)
            elif session.driver.has_dropped(scope, session.connection):
                self._drop("The device closed the session")

    def _log_out(self, scope: RenderScope) -> None:
        if session := self._session:
            try:
                with contextlib.suppress(Exception):
                    self._within(_LOGOUT_TIMEOUT, None, lambda: session.driver.close(scope, session.connection))
            finally:
                self._drop(None)

    def _drop(self, error: str | None) -> None:
        """A connection in doubt is never used again, so a late reply cannot be taken for that of the next command."""
        if session := self._session:
            self._session, self._lost_in_turn = None, error is not None
            self.candidate, self._is_lent = self.candidate and "lost", False
            session.driver.sever(session.connection)
            self.error = error or self.error
            if self.state == "up":
                self._become("idle")

    def _within(self, seconds: float, connection: Any, call: Callable[[], Any], *late: Callable[[Any], None]) -> Any:
        token = _calling.set((self, connection))
        try:
            return within(seconds, call, *late)
        finally:
            _calling.reset(token)

    def _is_calling(self) -> tuple[Device, Any] | None:
        calling = _calling.get()
        return calling if calling and calling[0] is self else None

    def _become(self, state: State, error: str | None = None) -> None:
        is_news = state != self.state or error not in (None, self.error)
        if error:
            self.error, self.has_logged_in = error, False
        if state != self.state:
            self.state, self.since = state, time.time()
        if is_news:
            self.on_change()

    def _describe(self, error: BaseException) -> str:
        return str(error) if isinstance(error, Overdue) else describe(error, self._secrets.redact)

    def _trouble(self) -> DeviceError:
        hint = None
        if self.state == "refused":
            hint = "No more logins are tried. Correct the pillar and run saltutil.refresh_pillar, or run device.retry"
        elif self.state == "down" and self.retry_at:
            hint = f"The next try is in {max(self.retry_at - time.monotonic(), 0):.0f} s. device.retry tries now"
        return DeviceError(self.error or "The proxy has no pillar yet", hint=hint)


def _as_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
