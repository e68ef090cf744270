"""The `saltcheck` functions. They test the machine that they run on; `natron test` gives them a throwaway one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from natron.builtin.saltcheck.finding import files_of
from natron.builtin.saltcheck.junit import Case, as_junit, count
from natron.builtin.saltcheck.running import has_failed, run_file, run_one
from natron.sdk import ArgumentError, CommandError, Context, Names, function

_Results = dict[str, dict[str, Any]]


@function("saltcheck.run_test")
def run_test(ctx: Context, test: Any = None) -> dict[str, Any]:
    """Run one test, given as a dictionary.

    Example: natron call saltcheck.run_test test='{module_and_function: test.ping, assertion: assertTrue}'
    """
    if not isinstance(test, Mapping):
        raise ArgumentError("The argument test must be a dictionary")
    result = run_one(ctx, test)
    ctx.retcode = int(has_failed(result))
    return result


@function("saltcheck.state_apply", out="highstate")
def state_apply(ctx: Context, state_name: Names, **options: Any) -> Any:
    """Apply states, as a test's set-up or tear-down. Options are those of `state.apply`."""
    if not state_name:
        raise ArgumentError("Name the SLS files to apply")
    return ctx.call("state.apply", state_name, **options)


@function("saltcheck.run_state_tests")
def run_state_tests(
    ctx: Context,
    state: Names,
    saltenv: str | None = None,
    check_all: bool = False,
    only_fails: bool = False,
    junit: bool = False,
) -> Any:
    """Run the tests of SLS names, or with `check_all` every test in their folders. A name without tests fails the job.

    Example: natron exec 'web*' saltcheck.run_state_tests apache,apache.config
    """
    found = {name: _run(ctx, name, saltenv or ctx.saltenv, check_all) for name in state}
    return _report(ctx, found, only_fails, junit, required=list(found))


@function("saltcheck.run_highstate_tests")
def run_highstate_tests(ctx: Context, saltenv: str | None = None, only_fails: bool = False, junit: bool = False) -> Any:
    """Run the tests of each SLS that the top file assigns. The job fails if there are none at all."""
    saltenv = saltenv or ctx.saltenv
    return _report(ctx, {name: _run(ctx, name, saltenv) for name in _assigned(ctx, saltenv)}, only_fails, junit)


@function("saltcheck.report_highstate_tests")
def report_highstate_tests(ctx: Context, saltenv: str | None = None) -> dict[str, Any]:
    """Say which of the SLS files that the top file assigns have tests, and run none."""
    saltenv = saltenv or ctx.saltenv
    names = _assigned(ctx, saltenv)
    missing = [name for name in names if not files_of(ctx, name, saltenv)]
    tested = [name for name in names if name not in missing]
    report = {"Missing Tests": len(missing), "States missing tests": missing, "States with tests": tested}
    return {"TEST REPORT RESULTS": report}


def _assigned(ctx: Context, saltenv: str) -> list[str]:
    top = ctx.call("state.show_top", saltenv=saltenv)
    if not isinstance(top, Mapping):
        raise CommandError("\n".join(map(str, top)))
    return list(top.get(saltenv, ()))


def _run(ctx: Context, sls: str, saltenv: str, whole_folder: bool = False) -> _Results:
    results: _Results = {}
    for path in files_of(ctx, sls, saltenv, whole_folder=whole_folder):
        for name, result in run_file(ctx, path, saltenv).items():
            results[f"{name} ({path})" if name in results else name] = result
    return results


def _report(
    ctx: Context, found: dict[str, _Results], only_fails: bool, junit: bool, required: Sequence[str] = ()
) -> Any:
    cases = [Case.of_test(sls, "", name, each) for sls, results in found.items() for name, each in results.items()]
    missing = [Case(sls, "", sls, "failed", "It has no tests") for sls in required if not found[sls]]
    ctx.retcode = int(bool(missing or count(cases, "failed") or not count(cases, "passed")))
    if junit:
        return as_junit([*cases, *missing])
    totals = {
        "Execution Time": round(sum(case.seconds for case in cases), 4),
        "Passed": count(cases, "passed"),
        "Failed": count(cases, "failed"),
        "Skipped": count(cases, "skipped"),
        "Missing Tests": sum(not results for results in found.values()),
    }
    shown: list[dict[str, Any]] = []
    for sls, results in sorted(found.items()):
        failed = {name: each for name, each in results.items() if has_failed(each)}
        shown.append({sls: results} if not only_fails else {sls: failed} if failed else {})
    return [*shown, {"TEST RESULTS": totals}]
