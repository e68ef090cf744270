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
from natron.target.matchers import compile_target

Area = Literal["runner", "wheel"]


class Call(NamedTuple):
    fun: str
    args: Sequence[Any] = ()
    kwargs: Mapping[str, Any] = {}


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


def _as_list(entries: Any) -> list[Any]:
    return entries if isinstance(entries, list) else [] if entries is None else [entries]


def _rules(entries: Any) -> list[_Rule]:
    rules = []
    for entry in _as_list(entries):
        rules += [_rule(*pair) for pair in entry.items()] if isinstance(entry, dict) else [_rule(entry)]
    return rules


class Grants:
    """What one access list allows. Everything else is refused."""

    def __init__(self, entries: Any, nodegroups: Mapping[str, Any] | None = None) -> None:
        self._anywhere: list[_Rule] = []
        self._by_target: list[tuple[str, list[_Rule]]] = []
        self._on_master: dict[str, list[_Rule]] = {}
        for entry in _as_list(entries):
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

    def refused_minions(self, call: Call, minions: Collection[str], match: Callable[[str], Iterable[str]]) -> set[str]:
        """Those of `minions` that may not run the call. `match` resolves a compound target."""
        if any(rule.allows(call.fun, call) for rule in self._anywhere):
            return set()
        refused = set(minions)
        for target, rules in self._by_target:
            if refused and any(rule.allows(call.fun, call) for rule in rules):
                refused.difference_update(match(target))
        return refused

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
        self._barred_users = _as_list(blacklist.get("users"))
        self._barred_functions = _as_list(blacklist.get("modules"))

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
        return {str(name): _as_list(entries) for name, entries in setting.items()}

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
        self, caller: Caller, calls: Sequence[Call], minions: Collection[str], match: Callable[[str], Iterable[str]]
    ) -> None:
        """Refuse the whole job unless every function may run on every resolved target."""
        with self.reporting(caller):
            self._check_job(caller, calls, minions, match)

    def _check_job(
        self, caller: Caller, calls: Sequence[Call], minions: Collection[str], match: Callable[[str], Iterable[str]]
    ) -> None:
        self._check_user(caller)
        for call in calls:
            names = (call.fun, call.fun.partition(".")[0])
            if caller.kind == "user" and any(name_matches(p, n) for p in self._barred_functions for n in names):
                raise RefusedError(f"publisher_acl_blacklist forbids {call.fun}")
            if caller.grants is None:
                continue
            if not caller.grants.allows_somewhere(call):
                raise _refusal(caller, f"run {call.fun}{' with these arguments' * bool(call.args or call.kwargs)}")
            # The minions go unnamed: which of them match a pillar target can itself be a secret.
            if caller.grants.refused_minions(call, minions, match):
                raise _refusal(caller, f"run {call.fun} on every minion that the target matches")

    def check_on_master(self, caller: Caller, area: Area, call: Call) -> None:
        with self.reporting(caller):
            self._check_user(caller)
            if caller.grants is not None and not caller.grants.allows_on_master(area, call):
                raise _refusal(caller, f"call the {area} function {call.fun}", peer_setting="peer_run")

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


def _refusal(caller: Caller, what: str, peer_setting: str = "peer") -> RefusedError:
    setting = peer_setting if caller.kind == "minion" else "publisher_acl (external_auth for a login)"
    return RefusedError(f"The {caller.kind} {caller.name} may not {what}", hint=f"See the master's setting {setting}")
