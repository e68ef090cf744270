"""Goes through a Salt install's settings, trees, modules and cron tables."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator

from natron.config import Config
from natron.errors import NatronError, UsageError
from natron.fileserver.backends import open_backends
from natron.fileserver.roots import pillar_tree
from natron.output.phrases import counted, some_of
from natron.ports import FileClient
from natron.review.check import check
from natron.review.findings import Finding, Report, shown_file, shown_path
from natron.review.guard import Guard, GuardedContext
from natron.review.migration import texts
from natron.review.migration.differences import Difference, differences
from natron.review.migration.modules import module_findings
from natron.review.migration.settings import ROLES, SaltConfig, why_missing
from natron.review.review import Review
from natron.review.subject import Subject, guarded_context, masters_subject
from natron.wire.masters import is_masterless

_TIMED = (
    *("etc/crontab", "etc/anacrontab", "etc/cron.*/*", "etc/periodic/**/*", "etc/crontabs/*"),
    *("var/spool/cron/**/*", "var/cron/tabs/*", "etc/systemd/system/*.service"),
)
_SALTS_OWN_UNITS = ("salt-minion", "salt-master", "salt-api", "salt-proxy", "salt-syndic")
_GUARD = "Guard it with {% if 'natronversion' not in grains %}, or point it at Natron"
_NOT_STATES = ("top.sls", "map.sls", "defaults.sls")


def migration_report(folder: str) -> tuple[Config, Report]:
    folder = os.path.abspath(os.path.expanduser(folder))
    roles = [role for role in ROLES if any(os.path.exists(f"{folder}/{role}{end}") for end in ("", ".d"))]
    if not roles:
        raise UsageError(f"{folder} has no master, minion or proxy config", hint="Name Salt's folder, as in /etc/salt")
    configs, report = [SaltConfig(folder, role) for role in roles], Report()
    # Salt's packages install a file for each role, which holds only comments until it is used.
    first = next((each for each in configs if each.layer.values and _has_trees(each.opts)), configs[0])
    opts = first.opts
    subject = _subject(opts, report)
    ctx = guarded_context(subject, Guard())
    scan = _Scan(ctx, report)
    for config in configs:
        report.files.update(map(shown_path, config.layer.files.values()))
        report.add(config.findings(ctx))
    if not _has_trees(opts):
        report.add([Finding("not-run", "note", "This minion's trees are its master's: run this there too")])
    scan.tree(ctx.fileserver, holds_states=True)
    scan.tree(pillar_tree(opts), holds_states=False)
    scan.add_what_rendering_shows(subject)
    scan.add_differences()
    report.add(module_findings(ctx))
    report.add(_timed_jobs(folder))
    report.files |= ctx.guard.files
    return opts, report


def _has_trees(opts: Config) -> bool:
    return opts.role == "master" or is_masterless(opts)


def _subject(opts: Config, report: Report) -> Subject:
    """Git remotes that cannot be fetched leave the rest to be read."""
    subject = masters_subject(opts) if opts.role == "master" else Subject(opts, files=open_backends(opts))
    assert subject.files
    try:
        subject.files.envs()
    except NatronError as error:
        report.add([Finding("config-key", "error", f"Only file_roots was read: {error.message}", hint=error.hint)])
        return subject._replace(files=open_backends(opts, ["roots"]))
    return subject


class _Scan:
    def __init__(self, ctx: GuardedContext, report: Report) -> None:
        self._ctx = ctx
        self._report = report
        self._differing: dict[str, list[tuple[str, int]]] = {}
        self._missing: set[tuple[str | None, int | None]] = set()
        self._about_salt: set[tuple[str, int | None]] = set()
        """Every line of each block that has been reported for its use of Salt."""

    def tree(self, tree: FileClient, *, holds_states: bool) -> None:
        pillars = tuple(f"{root}/" for roots in self._ctx.opts.pillar_roots.values() for root in roots)
        for saltenv in tree.envs():
            for name in tree.list_files(saltenv):
                path = tree.local_path(name, saltenv)
                if not path or name.endswith((".md", ".rst")) or any(part[0] == "." for part in name.split("/")):
                    continue
                if holds_states and (path.startswith(pillars) or (name[0] == "_" and name.endswith(".py"))):
                    continue
                file = shown_file(self._ctx, name, saltenv) if holds_states else shown_path(path)
                is_sls = name.endswith(".sls")
                has_states = is_sls and holds_states and os.path.basename(name) not in _NOT_STATES
                self._report.files.add(file)
                self._file(file, texts.read(path), is_sls=is_sls, has_states=has_states)

    def _file(self, file: str, text: str, *, is_sls: bool, has_states: bool) -> None:
        for use in texts.calls(text):
            self._judge(file, [use], "")
        if has_states and not text.startswith("#!py"):
            for block in texts.blocks(texts.without_statements(text)):
                if uses := list(texts.declarations(block)):
                    self._judge(file, uses, "\n".join(block.lines))
        if os.path.basename(file) == "top.sls":
            return
        for block in texts.blocks(text) if is_sls else [texts.Block(1, text.split("\n"))]:
            if mention := texts.salt_mention(block):
                self._about_salt.update((file, number) for number, _ in block.numbered())
                message = f"This {'state' if has_states else 'file'} manages or calls Salt itself: {mention[1]}"
                self._report.add([Finding("uses-salt", "warning", message, file, mention[0], _GUARD)])

    def _judge(self, file: str, uses: list[texts.Use], text: str) -> None:
        for line, kind, name in uses:
            if error := why_missing(self._ctx, kind, name):
                self._missing.add((file, line))
                self._report.add([Finding("unknown-function", "error", error.message, file, line, error.hint)])
        names = [use.name for use in uses]
        applying: Iterator[Difference] = (each for each in differences() if each.applies(names, text))
        for difference in applying:
            self._differing.setdefault(difference.message, []).append((file, uses[0].line))

    def add_differences(self) -> None:
        for message, [(file, line), *others] in self._differing.items():
            hint = f"It may apply in {counted(len(others), 'more place')}" if others else None
            self._report.add([Finding("changed-function", "note", message, file, line, hint)])

    def add_what_rendering_shows(self, subject: Subject) -> None:
        """Names that only a template puts together, and arguments."""

        renderers: set[str] = set()

        def find_salt(review: Review) -> None:
            renderers.update(each.place for code, each in review.errors if code in ("renderer", "unknown-renderer"))
            for chunk in review.chunks:
                values = [f"{key}: {chunk.low.get(key)}" for key in ("name", "pkgs", "job")]
                mention = texts.salt_mention(texts.Block(1, values))
                if mention and review.position(chunk) not in self._about_salt:
                    message = f"This state manages or calls Salt itself: {mention[1]}"
                    review.flag("uses-salt", chunk, message, hint=_GUARD, level="warning")

        findings = [finding for finding, _ in check([subject], also=find_salt).entries()]
        if unrendered := sorted({each.file for each in findings if each.file and each.rule == "render-error"}):
            message = f"These do not render on this machine, and were read only as text: {some_of(unrendered)}"
            self._report.add([Finding("not-run", "note", message, hint="natron check --grains FILE says why")])
        for finding in findings:
            is_new = (finding.file, finding.line) not in self._missing
            is_renderer = finding.place in renderers and finding.level == "error"
            if is_new and (is_renderer or finding.rule in ("unknown-function", "unknown-argument", "uses-salt")):
                self._report.add([finding])


def _timed_jobs(folder: str) -> Iterator[Finding]:
    """Those of the system that the config folder lies in, which may be a copy or a mounted image."""
    prefix = os.path.dirname(os.path.dirname(folder))
    for root in dict.fromkeys([prefix, prefix.removesuffix("usr/local")]):
        for path in sorted(
            path for each in _TIMED for path in glob.glob(os.path.join(glob.escape(root), each), recursive=True)
        ):
            if not os.path.isfile(path) or os.path.basename(path).startswith(_SALTS_OWN_UNITS):
                continue
            try:
                lines = texts.read(path).split("\n")
            except OSError as error:
                yield Finding("not-run", "note", f"This was not read: {error.strerror}", shown_path(path))
                continue
            for number, line in enumerate(lines, 1):
                if mention := texts.salt_mention(texts.Block(number, [line])):
                    message = f"This {'unit' if path.endswith('.service') else 'cron entry'} calls Salt: {mention[1]}"
                    hint = "Remove it at the handover, or have it run Natron"
                    yield Finding("uses-salt", "warning", message, shown_path(path), number, hint)
        for spool in ("var/spool/cron/crontabs", "var/spool/cron", "var/cron/tabs"):
            if os.path.isdir(path := os.path.join(root, spool)) and not os.access(path, os.R_OK):
                yield Finding("not-run", "note", "Users' cron tables can be read only by root", shown_path(path))
