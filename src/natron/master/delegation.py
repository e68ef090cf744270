"""The calls that a call makes because its arguments name them. Whoever asks needs the right to each of those too.

It is worked out here, from the request alone, so it binds minions of any version.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from natron.data.arguments import parse_arguments, split_keywords
from natron.errors import LimitError
from natron.sdk.arguments import as_list
from natron.sdk.registry import REGISTRIES
from natron.wire.fleet import split_arguments

Area = Literal["module", "runner", "wheel"]
DEEPEST = 8
HERE, EVERYWHERE = None, "*"


class Call(NamedTuple):
    fun: str
    args: Sequence[Any] = ()
    kwargs: Mapping[str, Any] = {}


class Need(NamedTuple):
    area: Area
    call: Call
    target: str | None = HERE
    """Where an execution function would run, if not on the job's own minions."""
    because: str = ""


class _Given(NamedTuple):
    """A call's arguments: by name where they have one, the further ones by position, and the further keywords."""

    named: dict[str, Any]
    args: list[Any]
    kwargs: dict[str, Any]

    def call(self, key: str, *, parsed: bool = False) -> Call:
        """The function that `key` names, with Salt's `arg` and `kwarg`."""
        args, kwargs = split_arguments(as_list(self.named.get("arg")))
        args, keywords = parse_arguments(args) if parsed else split_keywords(args)
        return Call(str(self.named.get(key)), args, kwargs | keywords | _mapping(self.named.get("kwarg")))

    def target(self) -> str:
        is_plain = self.named.get("tgt_type", "glob") in ("glob", "compound")
        return str(self.named.get("tgt")) if is_plain else EVERYWHERE


def _any_code(because: str) -> Need:
    """A template, a slot or a state's guard can call anything, which is as much as `cmd.run` can."""
    return Need("module", Call("cmd.run"), HERE, because)


def needs(area: Area, call: Call, target: str | None = HERE, depth: int = 0) -> Iterator[Need]:
    """Every further call, however deeply wrapped."""
    plugin = None if area == "wheel" else REGISTRIES[f"{area}s"].find(call.fun)
    if plugin is None:
        return
    if depth >= DEEPEST:
        raise LimitError(f"The call wraps others more than {DEEPEST} deep")
    signature = plugin.signature
    named = dict(zip(signature.by_position(), call.args, strict=False)) | dict(call.kwargs)
    further = {key: value for key, value in call.kwargs.items() if key not in signature.parameters}
    given = _Given(named, list(call.args[len(signature.positional) :]), further)
    if area == "runner":
        target = EVERYWHERE  # The master's own machine is no one's target.
    finder = (_RUNNERS if area == "runner" else _FUNCTIONS).get(call.fun)
    for need in (*(finder(given) if finder else ()), *_rendering(call.fun, given)):
        calls = need.call.fun.split(",")
        for each in calls:  # The arguments of a compound command are not told apart, so none can meet a limit.
            inner = need.call if len(calls) == 1 else Call(each.strip())
            where = target if need.target is HERE else need.target
            yield Need(need.area, inner, where, need.because or f"{call.fun} would call it")
            yield from needs(need.area, inner, where, depth + 1)
        if len(calls) > 1 and need.call.args:
            yield _any_code(f"{call.fun} would run a compound command")._replace(target=need.target or target)


def _mapping(value: Any) -> dict[str, Any]:
    return dict(value) if isinstance(value, Mapping) else {}


_ALWAYS_RENDERED = {
    "slsutil.renderer": ("path", "string"),
    "cp.get_template": ("path",),
    "debconf.set_template": ("path",),
    "file.apply_template_on_contents": ("contents",),
    "napalm.compliance_report": ("filepath", "string"),
    "napalm.nxos_api_config": ("commands", "config_file"),
    "napalm.pyeapi_config": ("commands", "config_file"),
    "napalm.netmiko_config": ("config_file", "commands", "*"),
    "netmiko.send_config": ("config_file", "config_commands"),
    "net.load_template": ("template_name", "template_source"),
    "state.template": ("tem",),
    "state.template_str": ("tem",),
}
"""The arguments that hold, or name, what each function renders."""
_SWITCHES = ("template", "data_render", "header_render")


def _rendering(fun: str, given: _Given) -> Iterator[Need]:
    """The state tree's templates are the site's own. Any other is the caller's code."""
    named = given.named | {"*": given.args}
    if fun in _ALWAYS_RENDERED:
        sources = [each for key in _ALWAYS_RENDERED[fun] for each in as_list(named.get(key))]
        is_device = not fun.startswith(("slsutil.", "cp.", "debconf.", "file.", "state."))
        engine = named.get("template_engine") or named.get("renderer") or "jinja"
        if not all(_is_sites_own(each) or (is_device and engine == "jinja" and _is_inert(each)) for each in sources):
            yield _any_code(f"{fun} would render a template that is not in the state tree")
    elif any(named.get(key) for key in _SWITCHES) and not fun.startswith(("postgres.", "state.")):
        yield _any_code(f"{fun} would render its arguments as a template")
    if named.get("pillar_enc") not in (None, "", "gpg"):
        yield _any_code("pillar_enc would render the pillar as a template")
    if "__slot__:" in str(named.get("pillar")):
        yield _any_code("the pillar that is given holds a slot")


def _is_sites_own(source: Any) -> bool:
    return isinstance(source, str) and source.startswith("salt://") and not set(source) & set("{\n")


def _is_inert(text: Any) -> bool:
    """Plain commands for a device, which name no file and hold no template code."""
    return isinstance(text, str) and not text.startswith(("/", "#!")) and not any(m in text for m in ("{", "://"))


def _mine_entry(name: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Need:
    own = ("mine_function", "allow_tgt", "allow_tgt_type")
    passed = {key: value for key, value in kwargs.items() if key not in own}
    return Need("module", Call(str(kwargs.get("mine_function", name)), args, passed))


def _mine_update(given: _Given) -> Iterator[Need]:
    from natron.builtin.mine.functions import given_sources

    for source in given_sources(given.named.get("mine_functions") or {}).values():
        yield Need("module", Call(source.fun, source.args, source.kwargs))


def _scheduled(given: _Given) -> Iterator[Need]:
    from natron.schedule.entries import ALIASES

    named = given.named
    functions = [named[key] for key in named if ALIASES.get(key, key) == "function"]
    args = [named[key] for key in named if ALIASES.get(key, key) == "args"]
    kwargs = [named[key] for key in named if ALIASES.get(key, key) == "kwargs"]
    if max(len(args), len(kwargs)) > 1 or (not functions and (args or kwargs)):
        yield _any_code("the function that would get these arguments is not known here")
    if named.get("return_kwargs") or _mapping(named.get("metadata")).get("ret_kwargs"):
        yield _any_code("a returner's options could name any file or server")
    for fun in functions:
        positional, keywords = split_keywords(as_list(args[0] if args else None))
        yield Need("module", Call(str(fun), positional, keywords | _mapping(kwargs[0] if kwargs else None)))


def _grain(given: _Given) -> Iterator[Need]:
    """Returners read their settings from the grains too."""
    named = given.named
    key = str(named.get("key", named.get("name"))).replace(str(named.get("delimiter", ":")), ".")
    value = named.get("val", named.get("value"))
    for word in {word for each in _keys([{key: value}, named.get("grains")]) for word in each.split(".")}:
        if REGISTRIES["returners"].find(f"{word}.returner"):
            yield _any_code(f"that grain could make the returner {word} write to any file or server")


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from map(str, value)
        value = list(value.values())
    for each in value if isinstance(value, list | tuple) else ():
        yield from _keys(each)


def _one_state(function: Any, arguments: Mapping[str, Any]) -> Iterator[Need]:
    family = str(function).partition(".")[0]
    acting = {"unless", "onlyif", "check_cmd", "template"}
    calls = family in ("cmd", "loop", "module", "salt", "schedule")
    if calls or acting & arguments.keys() or "__slot__:" in str(arguments):
        yield _any_code(f"the state {function} would call what its arguments name")
    if family == "grains":
        yield from _grain(_Given(dict(arguments), [], {}))


def _low_state(given: _Given) -> Iterator[Need]:
    return _one_state(_mapping(given.named.get("data")).get("state"), _mapping(given.named.get("data")))


def _plan(given: _Given) -> Iterator[Need]:
    if "ref" in given.named:  # Its templates can run anything there.
        yield Need("runner", Call("salt.cmd", ["cmd.run"]), HERE, "the master would render that revision's pillar")


def _published(given: _Given) -> list[Need]:
    return [Need("module", given.call("fun", parsed=True), given.target())]


def _sent(given: _Given) -> list[Need]:
    return [Need("module", given.call("fun"), given.target())]


def _surveyed(given: _Given) -> list[Need]:
    own = ("survey_sort", "tgt_type", "timeout")
    kwargs = {key: value for key, value in given.kwargs.items() if key not in own}
    return [Need("module", Call(str(given.named.get("fun")), given.args, kwargs), given.target())]


def _wrapped(key: str, area: Area = "module", prefix: str = "") -> _Finder:
    """For a function whose further arguments are those of the one that `key` names."""

    def find(given: _Given) -> list[Need]:
        return [Need(area, Call(prefix + str(given.named.get(key)).removeprefix(prefix), given.args, given.kwargs))]

    return find


def _tested(given: _Given) -> list[Need]:
    from natron.builtin.saltcheck.running import call_of

    return [Need("module", Call(*call_of(given.named.get("test"))))]


def _runner(given: _Given) -> list[Need]:
    args, kwargs = as_list(given.named.get("arg")), given.kwargs | _mapping(given.named.get("kwarg"))
    return [Need("runner", Call(str(given.named.get("name")), args, kwargs))]


_Finder = Callable[[_Given], Iterator[Need] | list[Need]]
_FUNCTIONS: dict[str, _Finder] = {
    "test.try": _wrapped("module"),
    "saltcheck.run_test": _tested,
    "saltcheck.state_apply": lambda given: [
        Need("module", Call("state.apply", [given.named.get("state_name")], given.kwargs))
    ],
    "test.cross_test": lambda given: [
        Need("module", Call(str(given.named.get("func")), list(_iterated(given.named.get("args")))))
    ],
    **dict.fromkeys(("grains.setval", "grains.setvals", "grains.set", "grains.append"), _grain),
    "napalm.netmiko_fun": _wrapped("fun", prefix="netmiko."),
    "mine.send": lambda given: [_mine_entry(given.named.get("name"), given.args, given.kwargs)],
    "mine.update": _mine_update,
    "schedule.add": _scheduled,
    "schedule.modify": _scheduled,
    "schedule.copy": lambda given: [Need("module", Call("schedule.add"), str(given.named.get("target")))],
    "schedule.move": lambda given: [Need("module", Call("schedule.add"), str(given.named.get("target")))],
    "publish.publish": _published,
    "publish.full_data": _published,
    "publish.runner": lambda given: [Need("runner", given.call("fun", parsed=True))],
    "saltutil.cmd": _sent,
    "saltutil.runner": _runner,
    "saltutil.wheel": _wrapped("name", "wheel"),
    "state.single": lambda given: _one_state(given.named.get("fun"), given.named),
    "state.low": _low_state,
    "state.plan": _plan,
    "state.high": lambda given: [_any_code("state.high would run states that are not in the state tree")],
}
_RUNNERS: dict[str, _Finder] = {
    "salt.cmd": _wrapped("fun"),
    "salt.execute": _sent,
    "survey.hash": _surveyed,
    "survey.diff": _surveyed,
    "mine.update": lambda given: [need._replace(target=given.target()) for need in _mine_update(given)],
    "reactor.add": lambda given: [_any_code("a reactor file may call anything")],
    "state.orchestrate_single": _FUNCTIONS["state.single"],
    "state.orchestrate_high": _FUNCTIONS["state.high"],
}


def _iterated(value: Any) -> Any:
    return value if isinstance(value, str | list | tuple | Mapping) else ()
