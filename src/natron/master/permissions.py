"""The one verifier of Salt's access lists, for local users, peers and external logins alike.

An access list holds function patterns, `{pattern: {args: [...], kwargs: {...}}}`, `{target: [those]}`, and
`@runner`, `@wheel` or `@MODULE`, alone or as the key of such a list. A pattern is a regular expression that must
match the whole of a function's name, or the whole of its module's.
"""

from __future__ import annotations

import contextlib
import fnmatch
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from natron.errors import ConfigError, NatronError, RefusedError
from natron.master.delegation import EVERYWHERE, HERE, Need, needs
from natron.master.delegation import Call as Call
from natron.sdk.arguments import as_list
from natron.target.matchers import compile_target
from natron.target.terms import is_literal

Area = Literal["runner", "wheel"]


class _Rule(NamedTuple):
    fun: re.Pattern[str]
    args: list[re.Pattern[str] | None]
    kwargs: dict[str, re.Pattern[str] | None]

    def allows(self, name: str, call: Call) -> bool:
        if not (self.fun.fullmatch(name) or self.fun.fullmatch(name.partition(".")[0])):
            return False
        if len(call.args) < len(self.args) or not self.kwargs.keys() <= call.kwargs.keys():
            return False
        pairs = [*zip(self.args, call.args, strict=False), *((p, call.kwargs[key]) for key, p in self.kwargs.items())]
        return all(pattern is None or pattern.fullmatch(str(value)) for pattern, value in pairs)


def _pattern(text: Any) -> re.Pattern[str]:
    try:
        return re.compile(".*" if text == "*" else str(text))
    except re.error as error:
        raise ConfigError(f"'{text}' in an access list is not a regular expression: {error}") from None


def _rule(fun: Any, limits: Any = None) -> _Rule:
    limits = {} if limits is None else limits
    if not isinstance(limits, dict) or limits.keys() - {"args", "kwargs"}:
        raise ConfigError(f"The limits on '{fun}' in an access list may only be args and kwargs")
    args, kwargs = limits.get("args") or [], limits.get("kwargs") or {}
    if not isinstance(args, list) or not isinstance(kwargs, dict):
        raise ConfigError(f"In the limits on '{fun}', args must be a list and kwargs a mapping")
    return _Rule(
        _pattern(fun),
        [None if each in (None, "") else _pattern(each) for each in args],
        {key: None if each in (None, "") else _pattern(each) for key, each in kwargs.items()},
    )


def _rules(entries: Any) -> list[_Rule]:
    rules = []
    for entry in as_list(entries):
        rules += [_rule(*pair) for pair in entry.items()] if isinstance(entry, dict) else [_rule(entry)]
    return rules


class Grants:
    """What one access list allows. Everything else is refused."""

    def __init__(self, entries: Any, nodegroups: Mapping[str, Any] | None = None) -> None:
        self._anywhere: list[_Rule] = []
        self._by_target: list[tuple[str, list[_Rule]]] = []
        self._on_master: dict[str, list[_Rule]] = {}
        for entry in as_list(entries):
            if not isinstance(entry, dict):
                entry = {entry: ".*"} if str(entry).startswith("@") else {entry: {}}
            for key, value in entry.items():
                if str(key).startswith("@"):
                    self._on_master.setdefault(key[1:], []).extend(_rules(value))
                elif isinstance(value, dict):
                    self._anywhere.append(_rule(key, value))
                else:
                    compile_target(key, "compound", nodegroups=nodegroups)
                    self._by_target.append((key, _rules(value)))

    def reach(self, call: Call, match: Callable[[str], Iterable[str]]) -> set[str] | None:
        """The minions that may run the call, or None for any. `match` resolves a compound target."""
        if self.allows_on(call, EVERYWHERE):
            return None
        targets = (target for target, rules in self._by_target if any(rule.allows(call.fun, call) for rule in rules))
        return {minion for target in targets for minion in match(target)}

    def allows_on(self, call: Call, target: str) -> bool:
        """Whether the call may run on a target, judged by the text of the access list alone."""
        rules = (rules for granted, rules in self._by_target if _covers(granted, target))
        return any(rule.allows(call.fun, call) for each in (self._anywhere, *rules) for rule in each)

    def is_too_wide(self, glob: str, call: Call) -> bool:
        """Whether a glob plainly asks for more than the list's own targets, whichever minions there are."""
        targets = [target for target, rules in self._by_target if any(rule.allows(call.fun, call) for rule in rules)]
        if not targets or any(set(target) & set(" @") for target in targets):
            return glob == EVERYWHERE
        return not any(glob == target or fnmatch.fnmatchcase(glob, target) for target in targets)

    def allows_somewhere(self, call: Call) -> bool:
        rules = [*self._anywhere, *(rule for _, rules in self._by_target for rule in rules)]
        return any(rule.allows(call.fun, call) for rule in rules)

    def allows_on_master(self, area: Area, call: Call) -> bool:
        module, _, member = call.fun.partition(".")
        for_area = (rule for key in (area, f"{area}s") for rule in self._on_master.get(key, ()))
        return any(rule.allows(call.fun, call) for rule in for_area) or any(
            rule.allows(member, call) for rule in self._on_master.get(module, ())
        )


class Caller(NamedTuple):
    """Who asks. This always follows from the connection, never from what is sent over it."""

    kind: Literal["stranger", "minion", "user"]
    name: str
    grants: Grants | None
    """None for the master's own user and root, who may do everything."""
    eauth: str = ""
    """The login system that the name belongs to. Empty for a user of this machine."""

    @property
    def identity(self) -> dict[str, str]:
        """What a job or an event records of whoever caused it."""
        return {"user": self.name} | ({"eauth": self.eauth} if self.eauth else {})

    def owns(self, record: Mapping[str, Any]) -> bool:
        """Whether a job or an event is this person's own, and not that of a minion or another system's namesake."""
        return (record.get("user"), record.get("eauth", "")) == (self.name, self.eauth) and "peer" not in record


NOTHING = Grants([])
MASTER = Caller("user", "natron", None)


def name_matches(pattern: Any, name: str) -> bool:
    """Whether a name is the pattern, or matches it as a glob or wholly as a regular expression."""
    if fnmatch.fnmatchcase(name, str(pattern)) or name == str(pattern):
        return True
    try:
        return bool(re.fullmatch(str(pattern), name))
    except re.error:
        return False


class Policy:
    """The settings `publisher_acl`, `publisher_acl_blacklist`, `peer` and `peer_run`."""

    def __init__(self, opts: Mapping[str, Any]) -> None:
        self.on_refusal: Callable[[str, str], None] = lambda user, reason: None
        self._nodegroups = opts.get("nodegroups")
        self._users, self._peers, self._peer_runners = (
            self._checked(opts, key) for key in ("publisher_acl", "peer", "peer_run")
        )
        blacklist = opts.get("publisher_acl_blacklist") or {}
        if not isinstance(blacklist, dict) or blacklist.keys() - {"users", "modules"}:
            raise ConfigError("publisher_acl_blacklist may only hold the lists users and modules")
        self._barred_users = as_list(blacklist.get("users"))
        self._barred_functions = as_list(blacklist.get("modules"))

    def _checked(self, opts: Mapping[str, Any], key: str) -> dict[str, list[Any]]:
        setting = opts.get(key) or {}
        try:
            if not isinstance(setting, dict):
                raise ConfigError("it must map names to access lists")
            for name, entries in setting.items():
                self.grants(entries)
                if key != "publisher_acl":
                    _pattern(name)
        except NatronError as error:
            raise ConfigError(f"The setting {key} is wrong: {error.message}") from None
        return {str(name): as_list(entries) for name, entries in setting.items()}

    def grants(self, entries: Any) -> Grants:
        return Grants(entries, self._nodegroups)

    def for_user(self, name: str, groups: Collection[str] = ()) -> Grants:
        def applies(key: str) -> bool:
            return key[:-1] in groups if key.endswith("%") else name_matches(key, name)

        return self.grants([entry for key, entries in self._users.items() if applies(key) for entry in entries])

    def for_minion(self, minion_id: str) -> Grants:
        def listed(setting: dict[str, list[Any]]) -> list[Any]:
            return [
                entry for key, entries in setting.items() if _pattern(key).fullmatch(minion_id) for entry in entries
            ]

        functions, runners = listed(self._peers), listed(self._peer_runners)
        # `peer` opens execution functions only, whatever it lists.
        functions = [entry for entry in functions if not any(str(k).startswith("@") for k in _keys(entry))]
        return self.grants([*functions, {"@runner": runners}]) if functions or runners else NOTHING

    def check_job(
        self, caller: Caller, calls: Sequence[Call], match: Callable[[str], Iterable[str]] = lambda target: ()
    ) -> set[str] | None:
        """Refuse calls that may run nowhere. Give the minions on which all of them may, or None for any."""
        with self.reporting(caller):
            self._check_user(caller)
            permitted = None
            for call in calls:
                for need in (Need("module", call), *self._further(caller, "module", call)):
                    self._check(caller, need)
                    if caller.grants is not None and need.area == "module" and need.target is HERE:
                        reach = caller.grants.reach(need.call, match)
                        permitted = permitted if reach is None else reach if permitted is None else permitted & reach
            return permitted

    def check_on_master(self, caller: Caller, area: Area, call: Call) -> None:
        with self.reporting(caller):
            self._check_user(caller)
            self._check(caller, Need(area, call))
            for need in self._further(caller, area, call):
                self._check(caller, need)

    def _further(self, caller: Caller, area: Literal["module", "runner", "wheel"], call: Call) -> Iterable[Need]:
        return needs(area, call) if caller.grants is not None or self._barred_functions else ()

    def _check(self, caller: Caller, need: Need) -> None:
        area, call, target, because = need
        grants, why = caller.grants, f", and {because}" if because else ""
        if area != "module":
            if grants is not None and not grants.allows_on_master(area, call):
                raise refusal(caller, f"call the {area} function {call.fun}{why}", peer_setting="peer_run")
            return
        names = (call.fun, call.fun.partition(".")[0])
        if caller.kind == "user" and any(name_matches(p, n) for p in self._barred_functions for n in names):
            raise RefusedError(f"publisher_acl_blacklist forbids {call.fun}{why}")
        if grants is not None and not (
            grants.allows_somewhere(call) if target is None else grants.allows_on(call, target)
        ):
            arguments = " with these arguments" * bool(call.args or call.kwargs)
            raise refusal(caller, f"run {call.fun}{arguments}{'' if target is None else f' on {target}'}{why}")

    @contextlib.contextmanager
    def reporting(self, caller: Caller) -> Iterator[None]:
        """A refusal raised inside reaches the audit log."""
        try:
            yield
        except RefusedError as error:
            self.on_refusal(caller.name, error.message)
            raise

    def bars_user(self, name: str) -> bool:
        return any(name_matches(pattern, name) for pattern in self._barred_users)

    def _check_user(self, caller: Caller) -> None:
        if caller.kind == "user" and self.bars_user(caller.name):
            raise RefusedError(f"publisher_acl_blacklist forbids the user {caller.name}")


def _keys(entry: Any) -> Iterable[Any]:
    return entry if isinstance(entry, dict) else [entry]


def _covers(granted: str, target: str) -> bool:
    is_id = is_literal(target) and not set(target + granted) & set(" @")
    return granted in (EVERYWHERE, target) or (is_id and fnmatch.fnmatchcase(target, granted))


def refusal(caller: Caller, what: str, peer_setting: str = "peer") -> RefusedError:
    setting = peer_setting if caller.kind == "minion" else "publisher_acl (external_auth for a login)"
    return RefusedError(f"The {caller.kind} {caller.name} may not {what}", hint=f"See the master's setting {setting}")
