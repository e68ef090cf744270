"""Services, under systemd, sysvinit, OpenRC or FreeBSD's rc."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from typing import Any, Literal

from natron.builtin.service.providers import Service, services
from natron.builtin.service.providers.manager import Verb
from natron.sdk import (
    Action,
    ArgumentError,
    Change,
    CommandError,
    Context,
    Footprint,
    Plan,
    ReadContext,
    Report,
    Reversal,
    state,
)
from natron.sdk.onestep import one_change
from natron.sdk.places import Place, in_its_place

_SETTLING_TIME = 2
"""How many seconds a script's daemon may take to appear or go after the script has ended."""
_WORDING: dict[Verb, tuple[str, str]] = {
    "start": ("Service {} is set to start", "Started service {}"),
    "stop": ("Service {} is set to be killed", "Service {} was killed"),
    "restart": ("Service is set to be restarted", "Service restarted"),
    "reload": ("Service is set to be reloaded", "Service reloaded"),
    "force-reload": ("Service is set to be forcefully reloaded", "Service forcefully reloaded"),
}


class _Subject:
    """A service as one state sees it, and the changes that can be made to it."""

    def __init__(
        self,
        ctx: ReadContext,
        place: Place,
        name: str,
        sig: str | None = None,
        init_delay: float = 0,
        no_block: bool = False,
        unmask: tuple[bool, bool] = (False, False),
    ) -> None:
        self.manager = services(ctx, place)
        self.name = name
        self._ctx = ctx
        self._sig = sig
        self._init_delay = init_delay
        self._no_block = no_block
        self._unmask = unmask
        self._footprint = Footprint(writes=[place.thing("service", name)])
        key = place.thing("service", name.removesuffix(".service"))
        self._foreseen: dict[str, bool] = ctx.files.foreseen.get(key, {})
        self._left = dict(self._foreseen)
        self.leaves: dict[tuple[str, str], Any] = {key: self._left}
        """The fields of `Service` that `move` and `at_boot` have planned to change."""

    def look(self, afresh: bool = False) -> Service:
        if afresh:
            self.manager.forget()
        service = self.manager.inspect(self.name, self._others_in_the_run)
        if self._sig:
            service = service._replace(running=self.manager.has_process(self._sig))
        return service._replace(**self._foreseen)

    def is_only_an_id(self) -> bool:
        """Whether the name is a phrase, such as `stop web`, of a state that was given none. That draws a warning."""
        state = self._ctx.state
        if not state or " " not in self.name or self.name != state.low["__id__"]:
            return False
        state.warn(f"No service can be named '{self.name}', so this state does nothing. Give it a 'name'.")
        return True

    def _others_in_the_run(self) -> Iterator[str]:
        for chunk in self._ctx.state.chunks if self._ctx.state else ():
            if chunk.get("state") == "service" and not Place.of(chunk):
                with contextlib.suppress(ArgumentError):  # That state reports its own bad name.
                    yield self.manager.check_name(str(chunk["name"]))

    def not_available(self, action: str, result: bool = False) -> Plan:
        would = Report(f"Service {self.name} not present; if created in this state run, it would have been {action}")
        done = Report(f"The named service {self.name} is not available", result=result)
        report = Action(lambda ctx: None, would=would, done=done, footprint=Footprint())
        return Plan(report, on_watch=report)

    def harmlessly_absent(self, action: str) -> Plan:
        """In a dry run, a state that is still pending may bring the service, as a package does."""
        results = self._ctx.state.results if self._ctx.state and self._ctx.files.rehearsing else {}
        if any(each.get("result") is None for each in results.values()):
            return self.not_available(action, result=True)
        return Plan(settled=f"The named service {self.name} is not available")

    def control(self, verb: Verb, comment: str | None = None) -> Change:
        name = self.name
        would, done = (wording.format(name) for wording in _WORDING[verb])

        def act(ctx: Context) -> None:
            self.manager.lift_masks(name, *self._unmask)
            self.manager.control(verb, name, wait=not self._no_block)
            time.sleep(self._init_delay)
            if not self._no_block and not self._settles(running=verb != "stop"):
                problem = "is still running" if verb == "stop" else "is not running"
                log = self.manager.last_words(name)
                raise CommandError(f"Service {name} {problem} after its {verb} succeeded\n{log}".strip())

        if opposite := {"start": "stop", "stop": "start"}.get(verb):
            undo = Reversal(f"{opposite.title()} {name}", f"service.{opposite}", [name])
        else:
            again = f"{'Reload' if verb == 'reload' else 'Restart'} {name}, if it is running"
            undo = Reversal(again, "service.try_restart", [name, verb == "reload"], last=True)
        return Action(
            act,
            would=Report(would),
            done=Report(done if comment is None else comment, {name: True}),
            footprint=self._footprint,
            reversal=self.manager.place.aimed(undo),
        )

    def _settles(self, running: bool) -> bool:
        deadline = time.monotonic() + _SETTLING_TIME
        while self.look(afresh=True).running != running:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.2)
        return True

    def move(self, verb: Literal["start", "stop"], service: Service, enable: bool | None) -> list[Change]:
        """Start or stop it, and settle its setting for boot. Salt words the two as one sentence."""
        self._left |= {"running": verb == "start", "starting": False}
        outcome = "running" if verb == "start" else "dead"
        if at_boot := self.at_boot(service, enable, outcome=outcome):
            return [self.control(verb, comment=""), *at_boot]
        already = f"Service {self.name} is already {'enabled' if enable else 'disabled'}, and is {outcome}"
        return [self.control(verb, already if enable == service.enabled else None)]

    def at_boot(
        self,
        service: Service,
        enable: bool | None,
        extra: dict[str, Any] | None = None,
        outcome: str = "in the desired state",
    ) -> list[Change]:
        if enable is None or service.fixed or (service.enabled == enable and not service.partly):
            return []
        name, verb, opposite = self.name, *(("enable", "disable") if enable else ("disable", "enable"))
        self._left |= {"enabled": enable, "partly": False}
        own_name = self.manager.canonical(name)  # Disabling a unit takes its aliases away.

        def act(ctx: Context) -> None:
            self.manager.lift_masks(name, *self._unmask)
            self.manager.set_enabled(name, enable)
            if ((after := self.manager.inspect(own_name)).enabled != enable or after.partly) and not after.fixed:
                raise CommandError(f"{self.manager.tool} reported success, but {name} is not {verb}d")

        return [
            Action(
                act,
                would=Report(f"Service {name} set to be {verb}d"),
                done=Report(f"Service {name} has been {verb}d, and is {outcome}", {name: True}, extra=extra),
                footprint=self._footprint,
                reversal=self.manager.place.aimed(
                    Reversal(f"{opposite.title()} {name}", f"service.{opposite}", [own_name])
                ),
            )
        ]

    def catch_up(self, service: Service) -> list[Change]:
        """Have the manager read a changed definition. That is no change to report, as the file's own state does."""
        quietly = Report(f"The service {self.name} is already running", result=True)
        reread = Action(
            lambda ctx: self.manager.reload_definitions(), would=quietly, done=quietly, footprint=Footprint()
        )
        return [reread] if service.outdated else []

    def without_manager(self, enable: bool | None) -> Plan:
        service = self.look()
        if enable and not service.exists:
            return self.not_available("enabled")
        return Plan(
            *self.at_boot(service, enable), settled="Running in OFFLINE mode. Nothing to do", leaves=self.leaves
        )


def _reaction(reload: bool, force: bool, full_restart: bool) -> Verb:
    if reload and not full_restart:
        return "force-reload" if force else "reload"
    return "restart"


@state("service.running", manages=in_its_place("service", drift="snapshot"))
def running(
    ctx: ReadContext,
    name: str,
    enable: bool | None = None,
    sig: str | None = None,
    init_delay: float = 0,
    reload: bool = False,
    force: bool = False,
    full_restart: bool = False,
    restart: bool = True,
    no_block: bool = False,
    unmask: bool = False,
    unmask_runtime: bool = False,
    *,
    place: Place,
) -> Plan:
    """Keep a service running, and restart it when a watched state changes.

    `enable` sets whether it starts at boot. With `reload` a change reloads it instead, and `force` falls back to a
    restart. `sig` is a pattern for its process, if it cannot report its own status. `init_delay` waits that many
    seconds after a start. `unmask` and `unmask_runtime` lift a systemd mask first. `restart` has no effect.
    Where systemd is installed but not running, only `enable` is applied.

    `jail` names a running FreeBSD jail to act in. In a `chroot` or a `root` nothing runs, so only `enable` is applied.

    Example:
        nginx:
          service.running:
            - enable: True
            - reload: True
            - watch:
              - file: /etc/nginx/nginx.conf
    """
    subject = _Subject(ctx, place, name, sig, init_delay, no_block, (unmask, unmask_runtime))
    if subject.manager.offline:
        return subject.without_manager(enable)
    service = subject.look()
    if not service.running:
        service = subject.look(afresh=True)
    if not service.exists:
        return subject.not_available("started")
    if not service.running:
        return Plan(*subject.move("start", service, enable), on_watch=subject.control("start"), leaves=subject.leaves)
    return Plan(
        # Enabling counts as a change, which must not swallow the restart that a new config needs.
        *subject.at_boot(service, enable, {"force_mod_watch": True}) or subject.catch_up(service),
        settled=f"The service {name} is already running",
        on_watch=subject.control(_reaction(reload, force, full_restart)),
        leaves=subject.leaves,
    )


@state("service.dead", manages=in_its_place("service", drift="snapshot"))
def dead(
    ctx: ReadContext,
    name: str,
    enable: bool | None = None,
    sig: str | None = None,
    init_delay: float = 0,
    no_block: bool = False,
    *,
    place: Place,
) -> Plan:
    """Keep a service stopped. `enable` sets whether it starts at boot. One that does not exist counts as stopped."""
    subject = _Subject(ctx, place, name, sig, init_delay, no_block)
    if subject.is_only_an_id() or not (service := subject.look()).exists:
        return subject.harmlessly_absent("stopped")
    if subject.manager.offline:
        return subject.without_manager(enable)
    if service.running or service.starting:
        return Plan(*subject.move("stop", service, enable), on_watch=subject.control("stop"), leaves=subject.leaves)
    return Plan(*subject.at_boot(service, enable), settled=f"The service {name} is already dead", leaves=subject.leaves)


@state("service.mod_watch", manages=[])
def mod_watch(
    ctx: ReadContext,
    name: str,
    sfun: Literal["running", "dead", "mod_watch"] = "running",
    sig: str | None = None,
    reload: bool = False,
    full_restart: bool = False,
    init_delay: float = 0,
    force: bool = False,
    no_block: bool = False,
    *,
    place: Place,
) -> Plan:
    """Restart or reload a service now, as `service.running` does when a watched state changes."""
    if sfun == "dead":
        return dead(ctx, name, None, sig, init_delay, no_block, place=place)
    plan = running(ctx, name, None, sig, init_delay, reload, force, full_restart, no_block=no_block, place=place)
    return Plan(plan.on_watch) if plan.on_watch else plan


@state("service.enabled", manages=in_its_place("service"))
def enabled(
    ctx: ReadContext, name: str, enable: Any = None, unmask: bool = False, unmask_runtime: bool = False, *, place: Place
) -> Plan:
    """Have a service start at boot, whether or not it runs now. `enable` has no effect."""
    subject = _Subject(ctx, place, name, unmask=(unmask, unmask_runtime))
    if not (service := subject.look()).exists:
        return subject.not_available("enabled")
    settled = f"Service {name} is already enabled, and is in the desired state"
    return Plan(*subject.at_boot(service, True), settled=settled, leaves=subject.leaves)


@state("service.disabled", manages=in_its_place("service"))
def disabled(ctx: ReadContext, name: str, enable: Any = None, *, place: Place) -> Plan:
    """Keep a service from starting at boot, whether or not it runs now. `enable` has no effect."""
    subject = _Subject(ctx, place, name)
    if subject.is_only_an_id() or not (service := subject.look()).exists:
        return subject.harmlessly_absent("disabled")
    if service.fixed:
        return Plan(settled=f"Service {name} has no setting for boot; service.masked keeps it from starting")
    settled = f"Service {name} is already disabled, and is in the desired state"
    return Plan(*subject.at_boot(service, False), settled=settled, leaves=subject.leaves)


@state("service.masked", manages=in_its_place("service"))
def masked(ctx: ReadContext, name: str, runtime: bool = False, *, place: Place) -> Plan:
    """Keep a systemd unit impossible to start; with `runtime`, until the next boot."""
    return _mask(ctx, place, name, True, runtime)


@state("service.unmasked", manages=in_its_place("service"))
def unmasked(ctx: ReadContext, name: str, runtime: bool = False, *, place: Place) -> Plan:
    """Keep a systemd unit free of a lasting mask or, with `runtime`, of a temporary one."""
    return _mask(ctx, place, name, False, runtime)


def _mask(ctx: ReadContext, place: Place, name: str, wanted: bool, runtime: bool) -> Plan:
    manager = services(ctx, place)
    verb, opposite = ("mask", "unmask") if wanted else ("unmask", "mask")
    outcome = f"{verb}ed for this runtime" if runtime else f"{verb}ed"
    key = place.thing("runtime mask" if runtime else "mask", name.removesuffix(".service"))
    if ctx.files.foreseen.get(key, manager.is_masked(name, runtime)) == wanted:
        return Plan(settled=f"Service {name} is already {outcome}")
    changes = {"masked for this runtime" if runtime else "masked": wanted}
    would, done = f"Service {name} would be {outcome}", f"Service {name} was {outcome}"
    undo = place.aimed(Reversal(f"{opposite.title()} {name}", f"service.{opposite}", [name, runtime]))
    footprint = Footprint(writes=[place.thing("service", name)])
    masking = one_change(lambda ctx: manager.set_masked(name, wanted, runtime), would, done, changes, undo, footprint)
    return Plan(masking, leaves={key: wanted})
