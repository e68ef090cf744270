"""Finds and renders SLS files, following their includes."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from natron.engine.chunk import Source, Where
from natron.engine.high import High
from natron.errors import CompileError, NatronError
from natron.fileserver.urls import sls_names, suggest_sls

if TYPE_CHECKING:
    from natron.render.renderer import Rendered
    from natron.sdk.context import Context

DEEPEST_INCLUDE = 100


def is_glob(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


class Tree:
    """Reads each SLS once into `high`, included files before the file that includes them."""

    def __init__(self, ctx: Context, high: High) -> None:
        self._ctx = ctx
        self._high = high
        self._read: dict[tuple[str, str], str] = {}
        self._available: dict[str, list[str]] = {}

    def available(self, saltenv: str) -> list[str]:
        if saltenv not in self._available:
            self._available[saltenv] = sls_names(self._ctx.fileserver.list_files(saltenv))
        return self._available[saltenv]

    def read_names(self, saltenv: str) -> set[str]:
        return set(sls_names([path for env, path in self._read if env == saltenv]))

    def path_of(self, sls: str, saltenv: str) -> str | None:
        return next((path for path in _candidates(sls) if self._ctx.fileserver.local_path(path, saltenv)), None)

    def announce(self, names: Iterable[str], saltenv: str) -> None:
        """Let files that are about to be read travel together."""
        paths = [path for name in names if not is_glob(name) for path in _candidates(name)]
        if len(paths) > 2:
            self._ctx.fileserver.prefetch(paths, saltenv)

    def add(self, name: str, saltenv: str, includers: tuple[Where, ...] = (), parents: tuple[str, ...] = ()) -> None:
        """Read the SLS that a name stands for, or every one that a glob does."""
        matches = fnmatch.filter(self.available(saltenv), name) if is_glob(name) else []
        self.announce(matches, saltenv)
        for sls in matches or [name]:
            try:
                self._add_one(sls, saltenv, includers, parents)
            except NatronError as fault:
                chain = Source(None, includers).chain()
                if fault.position is None and chain:
                    fault.position = chain.pop(0)
                fault.chain += chain
                self._high.faults.append(fault)

    def add_rendered(
        self, rendered: Rendered, sls: str, saltenv: str, source: Source, parents: tuple[str, ...] = ()
    ) -> None:
        data = rendered.data or {}
        if not isinstance(data, dict):
            message = f"SLS '{sls}' does not render to a dictionary"
            self._high.faults.append(source.fault(message, hint="Start each state with its ID and a colon"))
            return
        file_number = len(self._read)
        includes = self._includes(data.get("include", []), rendered.source, saltenv, source)
        self.announce((name for name, env, _ in includes if env == saltenv), saltenv)
        for name, env, where in includes:
            self.add(name, env, (where, *source.includers), (sls, *parents))
        labels: dict[str, Any] = {"__sls__": sls, "__env__": saltenv}
        if parents:
            labels["__sls_included_from__"] = list(parents)
        self._high.add(data, source, labels, file_number)

    def _add_one(self, sls: str, saltenv: str, includers: tuple[Where, ...], parents: tuple[str, ...]) -> None:
        path = self.path_of(sls, saltenv)
        if path is None:
            raise self._not_found(sls, saltenv)
        seen = (saltenv, path) in self._read
        self._high.sls_names[sls] = self._read.setdefault((saltenv, path), sls)
        if seen:
            return
        if len(parents) > DEEPEST_INCLUDE:
            raise CompileError(f"Includes nest more than {DEEPEST_INCLUDE} deep")
        outer, self._ctx.saltenv = self._ctx.saltenv, saltenv
        try:
            rendered = self._ctx.renderer.render_sls(path, saltenv, sls=sls)
        except NatronError as fault:
            fault.preamble = f"Rendering SLS '{saltenv}:{sls}' failed: "
            fault.message, fault.code = fault.preamble + fault.message, fault.code or "render"
            raise
        finally:
            self._ctx.saltenv = outer
        self.add_rendered(rendered, sls, saltenv, Source(rendered, includers), parents)

    def _includes(self, entries: Any, path: str, saltenv: str, source: Source) -> list[tuple[str, str, Where]]:
        faults, hint = self._high.faults, "Write '- name', or '- environment: name'"
        if not isinstance(entries, list):
            faults.append(source.misshapen("'include' is not formed as a list", "include", hint=hint))
            return []
        found: list[tuple[str, str, Where]] = []
        for index, entry in enumerate(entries):
            env, name = next(iter(entry.items())) if isinstance(entry, dict) and len(entry) == 1 else (saltenv, entry)
            if not isinstance(name, str | int):
                faults.append(source.fault("This include is malformed", "include", index, hint=hint))
                continue
            bare = str(name).lstrip(".")
            levels, folders = len(str(name)) - len(bare), path.split("/")
            if levels > len(folders):
                message = f"The relative include '{name}' goes above the top of the tree"
                faults.append(source.fault(message, "include", index, hint="Remove a leading dot"))
                continue
            absolute = ".".join([*folders[:-levels], bare]).rstrip(".") if levels else bare
            found.append((absolute, str(env), partial(source.position, "include", index)))
        return found

    def _not_found(self, sls: str, saltenv: str) -> CompileError:
        message, envs = f"No matching sls found for '{sls}' in env '{saltenv}'", self._ctx.fileserver.envs()
        if saltenv not in envs and not self.available(saltenv):
            return CompileError(
                message, hint=f"There is no such environment, only: {', '.join(envs)}", code="missing-sls"
            )
        hint = suggest_sls(sls, self.available(saltenv))
        if sls.endswith(".sls") and self.path_of(stem := sls.removesuffix(".sls"), saltenv):
            hint = f"Did you mean '{stem}'?"
        return CompileError(message, hint=hint or f"Create {' or '.join(_candidates(sls)) or 'it'}", code="missing-sls")


def _candidates(sls: str) -> tuple[str, ...]:
    stem = "/".join(part for part in sls.replace(".", "/").split("/") if part)
    return (f"{stem}.sls", f"{stem}/init.sls") if stem else ()
