"""Runs one test, or those of one file."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from natron.builtin.saltcheck.assertions import PASS, Assertion
from natron.errors import closest
from natron.sdk import ArgumentError, Context, NatronError

SKIP, INVALID, SET_UP = "Skip", "Fail - invalid test", "saltcheck.state_apply"
_KEYS = (
    *("module_and_function", "args", "kwargs", "pillar_data", "skip", "print_result", "output_details", "assertions"),
    *("assertion", "expected_return", "assertion_section", "assertion_section_delimiter"),
)


class _Test(NamedTuple):
    function: str
    args: list[Any]
    kwargs: dict[str, Any]
    assertions: list[Assertion]
    is_numbered: bool
    has_details: bool


def run_file(ctx: Context, path: str, saltenv: str) -> dict[str, dict[str, Any]]:
    """The results by the tests' names. A file that gives no tests is itself a failure."""
    try:
        tests = ctx.renderer.render_sls(path, saltenv).data
    except NatronError as error:
        return {path: {"status": INVALID, "comment": str(error), "duration": 0.0}}
    if not isinstance(tests, Mapping) or not tests:
        return {path: {"status": INVALID, "comment": "The file holds no tests", "duration": 0.0}}
    return {str(name): run_one(ctx, test) for name, test in tests.items()}


def run_one(ctx: Context, test: Any) -> dict[str, Any]:
    start = time.monotonic()
    return _result(ctx, test) | {"duration": round(time.monotonic() - start, 4)}


def has_failed(result: Mapping[str, Any]) -> bool:
    return result["status"] not in (PASS, SKIP)


def _result(ctx: Context, written: Any) -> dict[str, Any]:
    if isinstance(written, Mapping) and written.get("skip"):
        return {"status": SKIP}
    try:
        test = _read(ctx, written)
    except NatronError as error:
        return {"status": INVALID, "comment": str(error)}
    try:
        with ctx.keeping_retcode():
            ctx.retcode = 0
            returned = ctx.call(test.function, *test.args, **test.kwargs)
            has_call_failed = bool(ctx.retcode)
    except Exception as error:  # A user's own module may raise anything, and the other tests must still run.
        return {"status": f"Fail: {test.function} failed: {error}"}
    if not test.assertions:
        return {"status": f"Fail: {_why_states_failed(returned)}" if has_call_failed else PASS}
    results = [_judged(test, each, returned) for each in test.assertions]
    if not test.is_numbered:
        return results[0]
    numbered = {f"assertion{number}": each for number, each in enumerate(results, 1)}
    return {**numbered, "status": "Fail" if any(map(has_failed, results)) else PASS}


def _judged(test: _Test, assertion: Assertion, returned: Any) -> dict[str, Any]:
    result = {"status": assertion.status(returned)}
    if test.has_details:
        title, call = "module.function [args]", f"{test.function} {json.dumps(test.args, default=str)}"
        if assertion.section is not None:
            title, call = f"{title} assertion_section", f"{call} {assertion.section}"
        result |= {title: call, "saltcheck assertion": assertion.spelled_out(returned)}
    return result


def _why_states_failed(returned: Any) -> str:
    if isinstance(returned, Mapping):
        returned = [f"{each.get('__id__')}: {each['comment']}" for each in returned.values() if each["result"] is False]
    return "; ".join(map(str, returned)) if isinstance(returned, list) else str(returned)


def call_of(written: Any) -> tuple[str, list[Any], dict[str, Any]]:
    """The function that a test calls, with its arguments."""
    keys = _keys(written)
    if not (function := str(keys.get("module_and_function") or "")):
        raise ArgumentError("The test has no module_and_function")
    args, kwargs = keys.get("args") or [], keys.get("kwargs") or {}
    if not (isinstance(args, list) and isinstance(kwargs, Mapping)):
        raise ArgumentError("A test's args must be a list, and its kwargs a dictionary")
    return function, args, {**kwargs, **({"pillar": keys["pillar_data"]} if keys.get("pillar_data") else {})}


def _read(ctx: Context, written: Any) -> _Test:
    keys, (function, args, kwargs) = _keys(written), call_of(written)
    ctx.catalog.get("modules", function)
    if not isinstance(listed := keys.get("assertions") or [], list):
        raise ArgumentError("A test's assertions must be a list")
    own = [keys] if "assertion" in keys or not (listed or function == SET_UP) else []
    assertions = [Assertion.read(_keys(each), keys.get("print_result", True)) for each in (*own, *listed)]
    has_details = keys.get("output_details", ctx.opts.saltcheck_output_details)
    return _Test(function, args, kwargs, assertions, bool(listed), bool(has_details))


def _keys(written: Any) -> dict[str, Any]:
    """Hyphens may stand for underscores. A misspelt key would change what is tested, so it is refused."""
    if not isinstance(written, Mapping):
        raise ArgumentError("A test, and each of its assertions, must be a dictionary")
    keys = {str(key).replace("-", "_"): value for key, value in written.items()}
    for key in keys:
        if key not in _KEYS and (meant := closest(key, _KEYS, 0.85)):
            raise ArgumentError(f"A test has no key '{key}'", hint=f"Did you mean '{meant}'?")
    return keys
