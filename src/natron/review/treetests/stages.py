"""What happens inside the root: apply, apply again, and run the saltcheck tests."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from natron.builtin.saltcheck.finding import files_of, folder_of, listed
from natron.builtin.saltcheck.junit import Case, Status
from natron.builtin.saltcheck.running import run_file
from natron.config import Config
from natron.data.merge import deep_copy, merge_into
from natron.data.secrets import Secrets
from natron.data.yamlio import dump_yaml
from natron.grains.static import grains_file
from natron.node.node import Node
from natron.ports import CompiledPillar
from natron.sdk.context import Context, Job

APPLY, AGAIN, SALTCHECK = "apply", "second apply", "saltcheck"
_NEED_AN_INIT = ("running", "dead")


class Request(NamedTuple):
    opts: Config
    grains: Mapping[str, Any]
    pillar: Mapping[str, Any]
    sls: list[str]
    """With none, the highstate."""
    tests: list[str]
    """Names whose saltcheck tests must exist. With none, those of the applied files are run."""


class _Minion(Node):
    """The given pillar lies over every one that it compiles, so that tests and their set-up states see it too."""

    def __init__(self, request: Request) -> None:
        super().__init__(request.opts.copy())
        self._given = request.pillar

    def compile_pillar(
        self, ctx: Context, *, saltenv: str | None, pillarenv: str | None, override: dict[str, Any] | None
    ) -> CompiledPillar:
        override = merge_into(deep_copy(dict(self._given)), override or {})
        return super().compile_pillar(ctx, saltenv=saltenv, pillarenv=pillarenv, override=override or None)


class Stages:
    """Each job gets a new minion, which sees the grains and modules that the one before has left."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._secrets = Secrets().learn(dict(request.pillar))
        self._applied: dict[str, None] = {}

    def run(self) -> Iterator[Case]:
        for case in self._cases():
            mask = self._secrets.search.masked
            yield case._replace(name=mask(case.name), message=mask(case.message))

    def _cases(self) -> Iterator[Case]:
        # In the file, not the settings, so that `grains` states can change them.
        os.makedirs(self._request.opts.paths.config, exist_ok=True)
        with open(grains_file(self._request.opts), "w", encoding="utf-8") as file:
            file.write(dump_yaml(dict(self._request.grains)))
        _Minion(self._request).run(Job("saltutil.sync_all"))
        yield from (first := list(self._apply(APPLY)))
        if not any(case.status == "failed" for case in first):
            yield from self._apply(AGAIN)
            yield from self._saltcheck()

    def _apply(self, suite: str) -> Iterator[Case]:
        names = self._request.sls
        outcome = _Minion(self._request).run(Job("state.apply", [names] if names else [], {"test": False}))
        self._secrets.add(*outcome.secrets)
        results, whole = self._secrets.redact(outcome.value), ", ".join(names) or "highstate"
        if not isinstance(results, dict):
            message = "\n".join(map(str, results)) if isinstance(results, list) else str(results)
            yield Case(suite, "", whole, "failed", message)
            return
        is_offline = any(key.startswith("service_|-") for key in results) and self._is_offline()
        cases = []
        for key, result in sorted(results.items(), key=lambda each: each[1].get("__run_num__", 0)):
            cases.append(_of_state(suite, key, result, is_offline))
        self._applied |= dict.fromkeys(case.group for case in cases if case.group)
        yield from cases
        if not cases:
            yield Case(suite, "", whole, "failed", "There are no states to apply")
        elif outcome.retcode and not any(case.status == "failed" for case in cases):
            yield Case(suite, "", whole, "failed", f"The run ended with status {outcome.retcode}")

    def _is_offline(self) -> bool:
        return _Minion(self._request).run(Job("service.offline")).value is True

    def _saltcheck(self) -> Iterator[Case]:
        ctx = _Minion(self._request).context(Job("saltcheck.run_state_tests"))
        files: dict[tuple[str, str], str | None] = {}
        for name in self._request.tests:
            if not (found := files_of(ctx, name, ctx.saltenv)):
                yield Case(SALTCHECK, "", name, "failed", f"There is no test file for '{name}'")
            files |= {(path, ctx.saltenv): None for path in found}
        for (path, saltenv), why_not in (files if self._request.tests else self._files_of_applied(ctx)).items():
            if why_not:
                yield Case(SALTCHECK, path, path, "skipped", why_not)
                continue
            results = run_file(ctx, path, saltenv)
            self._secrets.add(*ctx.secrets)
            cases = [Case.of_test(SALTCHECK, path, name, result) for name, result in results.items()]
            yield from cases
            if self._request.tests and all(case.status == "skipped" for case in cases):
                yield Case(SALTCHECK, path, path, "failed", "It was asked for, and all its tests are skipped")

    def _files_of_applied(self, ctx: Context) -> dict[tuple[str, str], str | None]:
        """Each applied file's own tests, and the rest of its folder's. Some come with a reason not to run them."""
        chosen = {ctx.saltenv: self._request.sls} if self._request.sls else ctx.call("state.show_top")
        applied = [(sls, saltenv) for saltenv, names in chosen.items() for sls in names]
        included = [sls for sls in self._applied if not any(sls in names for names in chosen.values())]
        applied += [(sls, saltenv) for sls in included for saltenv in chosen]
        files: dict[tuple[str, str], str | None] = {}
        for sls, saltenv in applied:
            files |= {(path, saltenv): None for path in files_of(ctx, sls, saltenv)}
        for sls, saltenv in applied:
            for path in listed(ctx, folder := folder_of(ctx, sls), saltenv):
                stem = sls.replace(".", "/") + path.removeprefix(folder).removesuffix(".tst")
                is_anothers = any(ctx.fileserver.entry(stem + end, saltenv) for end in (".sls", "/init.sls"))
                files.setdefault((path, saltenv), f"{stem.replace('/', '.')} was not applied" if is_anothers else None)
        return files


def _of_state(suite: str, key: str, result: dict[str, Any], is_offline: bool) -> Case:
    family, function = key.partition("_|-")[0], key.rpartition("_|-")[2]
    state_id, name = result.get("__id__") or result.get("name"), result.get("name")
    title = f"{state_id}: {family}.{function}" + ("" if name in (None, state_id) else f" {name}")
    changes = _as_text(result["changes"]) if result.get("changes") else ""
    status: Status = "passed"
    lines = []
    if result["result"] is not True:
        status, lines = "failed", [result.get("comment"), changes]
    elif changes and suite == AGAIN:
        status, lines = "failed", ["It changed something again", result.get("comment"), changes]
    elif is_offline and family == "service" and function in _NEED_AN_INIT:
        status, lines = "skipped", ["No init system runs here, so the service was neither started nor stopped"]
    seconds = float(result.get("duration") or 0) / 1000
    return Case(suite, result.get("__sls__") or "", title, status, "\n".join(map(str, filter(None, lines))), seconds)


def _as_text(data: Any) -> str:
    """Like YAML, but a diff or a command's output keeps its lines."""
    if not isinstance(data, Mapping):
        return str(data).rstrip()
    lines = []
    for key, value in data.items():
        text = _as_text(value)
        is_block = "\n" in text or isinstance(value, Mapping)
        lines.append((f"{key}:\n{textwrap.indent(text, '  ')}" if is_block else f"{key}: {text}").rstrip())
    return "\n".join(lines)
