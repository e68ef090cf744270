"""file.patch."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import tempfile
from typing import Any

from natron.builtin.file.outcomes import not_there, only_reports
from natron.builtin.file.sources import Trust, choose_source, template_variables
from natron.host.access import Access
from natron.host.files import Files, read_content
from natron.host.filesteps import Remove, Step, Write, make_folders
from natron.host.lines import encode
from natron.host.shell import Done
from natron.sdk import AbsPath, ArgumentError, CommandError, Plan, ReadContext, Report, Resource, state
from natron.sdk.edits import FileChange

_OWN_OPTIONS = ("-N", "--forward", "-r", "--reject-file", "-o", "--output", "-d", "--directory", "-i", "--input")


@state("file.patch", manages=Resource("file", role="edits"))
def patch(
    ctx: ReadContext,
    name: AbsPath,
    source: Any,
    source_hash: Any = None,
    source_hash_name: str | None = None,
    skip_verify: bool = False,
    template: str | None = None,
    context: Any = None,
    defaults: Any = None,
    options: str = "",
    reject_file: AbsPath | None = None,
    strip: int | None = None,
    *,
    hash_: Any = None,  # Of the patched file, from when Salt could not tell whether a patch had been applied.
) -> Plan:
    """Keep a patch applied to a file, or to a directory with `strip` leading folders taken from its names.

    The `patch` program works on copies, so a patch that fails in part changes nothing; its rejects go to `reject_file`.
    """
    words = shlex.split(options) + ([] if strip is None else [f"-p{strip}"])
    if refused := [word for word in words if word.startswith(_OWN_OPTIONS)]:
        raise ArgumentError(f"The patch option {refused[0]} is not allowed", hint="For -r, set reject_file")
    path = ctx.files.resolve(name)
    if (kind := ctx.files.kind(path)) is None:
        raise not_there(ctx, f"{name} does not exist")
    chosen = choose_source(ctx, source, Trust(source_hash, source_hash_name, skip_verify))
    variables = {"name": name, **template_variables(defaults, context)}
    text = encode(chosen.rendered(ctx, template, variables)) if template else read_content(chosen.content(ctx))
    root, only = (path, []) if kind == "dir" else (os.path.dirname(path), [os.path.basename(path)])

    with tempfile.TemporaryDirectory(dir=ctx.opts.paths.ensure(ctx.opts.paths.cache)) as scratch:
        os.mkdir(work := os.path.join(scratch, "tree"))
        copied = {}
        for relative in only or _names_in(text):
            if (entry := ctx.files.inspect(os.path.join(root, relative))) and entry.kind == "file":
                copied[relative] = ctx.files.read_bytes(os.path.join(root, relative))
                os.makedirs(os.path.dirname(copy := os.path.join(work, relative)), exist_ok=True)
                Files().write_atomically(copy, copied[relative] or b"")
        rejects = os.path.join(scratch, "rejects")
        quiet, exact, forward = _dialect(ctx, rejects)

        def run(*more: str) -> Done:
            return ctx.query(["patch", *quiet, *words, *more, "--", *only], stdin=text, cwd=work)

        reverse = ["--dry-run", "-R", "-f"]
        if run(*reverse, *exact).ok or (not run("--dry-run", *forward).ok and run(*reverse).ok):
            return Plan(settled="Patch was already applied")
        done = run(*forward)
        if not done.ok:
            saved = f" -- saving rejects to file {reject_file}" if reject_file else ""
            output = re.sub(r" ?-- ?saving rejects to .*", lambda _: saved, done.stdout + done.stderr)
            failure = Report(f"Patch would not apply cleanly, no changes made\n{output}".strip(), result=False)
            if reject_file and (rejected := Files().read_bytes(rejects)):
                return Plan(FileChange(ctx, [Write(reject_file, rejected)], would=failure, done=failure))
            return only_reports(failure, failure)
        steps = _differences(ctx, work, root, copied)
    stdout = done.stdout.strip()
    stdout = stdout.replace(f"patching file {only[0]}", f"patching file {name}", 1) if only else stdout
    changes = {"pid": done.pid, "retcode": 0, "stdout": stdout, "stderr": done.stderr.strip()}
    would = Report("The patch would be applied", changes | {"pid": 0})  # A real one would make every plan stale.
    return Plan(FileChange(ctx, steps, would=would, done=Report("Patch successfully applied", changes)))


def _dialect(ctx: ReadContext, rejects: str) -> tuple[list[str], list[str], list[str]]:
    """This system's options for making no backups, for allowing no fuzz, and for going forward with no questions."""
    done = ctx.query(["patch", "--version"])
    if "BusyBox" in done.stderr:  # It makes no backups or rejects, has no fuzz, and never asks.
        return [], [], []
    return ["--no-backup-if-mismatch"] if "GNU" in done.stdout else ["-V", "none"], ["-F0"], ["-N", "-t", "-r", rejects]


def _names_in(text: bytes) -> set[str]:
    """Every relative path that the patch could mean, however many folders are stripped."""
    names: set[str] = set()
    for line in os.fsdecode(text).split("\n"):
        for lead in ("--- ", "+++ ", "*** ", "Index: ", "rename from ", "copy from "):
            if line.startswith(lead):
                label = line.removeprefix(lead).split("\t")[0].strip()
                if label.startswith('"'):  # Git and GNU diff write a name that is not ASCII with C's escapes.
                    with contextlib.suppress(UnicodeError):
                        label = os.fsdecode(os.fsencode(label.strip('"')).decode("unicode_escape").encode("latin-1"))
                for parts in (label.split("/"), label.partition(" ")[0].split("/")):
                    names.update("/".join(parts[depth:]) for depth in range(len(parts)) if ".." not in parts[depth:])
    return {
        os.path.normpath(name) for name in names if name and name[0] != "/" and "\0" not in name and len(name) < 256
    }


def _differences(ctx: ReadContext, work: str, root: str, copied: dict[str, bytes | None]) -> list[Step]:
    """The steps that make `root` like the patched copies."""
    scratch = Files()
    steps: list[Step] = [
        Remove(os.path.join(root, name)) for name in copied if not scratch.kind(os.path.join(work, name))
    ]
    for copy, entry in scratch.walk(work):
        relative = os.path.relpath(copy, work)
        if entry.kind == "link":
            raise CommandError(f"The patch makes the symbolic link {relative}, which file.patch does not support")
        if entry.kind == "file" and (data := scratch.read_bytes(copy)) != copied.get(relative):
            path = ctx.files.resolve(os.path.join(root, relative))
            access = Access(mode=None if relative in copied else entry.mode)
            steps += [
                *make_folders(ctx.files, os.path.dirname(path)),
                Write(path, data or b"", access, keep_links=True),
            ]
    return steps
