"""Goes through a Salt install's settings, trees, modules and cron tables."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator

from natron.config import Config
from natron.errors import NatronError, UsageError
from natron.fileserver.backends import open_backends
from natron.fileserver.roots import pillar_tree
from natron.review.findings import Finding, Report, shown_path
from natron.review.guard import Guard
from natron.review.migration import texts
from natron.review.migration.hosts import judge_hosts
from natron.review.migration.judge import Judge
from natron.review.migration.modules import check_modules
from natron.review.migration.settings import ROLES, SaltConfig
from natron.review.migration.trees import Trees
from natron.review.migration.verdict import Migration
from natron.review.subject import Subject, guarded_context, masters_subject
from natron.wire.masters import is_masterless

_TIMED = (
    *("etc/crontab", "etc/anacrontab", "etc/cron.*/*", "etc/periodic/**/*", "etc/crontabs/*"),
    *("var/spool/cron/**/*", "var/cron/tabs/*", "etc/systemd/system/*.service"),
)
_SALTS_OWN_UNITS = ("salt-minion", "salt-master", "salt-api", "salt-proxy", "salt-syndic")


def migration_report(folder: str) -> tuple[Config, Report]:
    folder = os.path.abspath(os.path.expanduser(folder))
    roles = [role for role in ROLES if any(os.path.exists(f"{folder}/{role}{end}") for end in ("", ".d"))]
    if not roles:
        raise UsageError(f"{folder} has no master, minion or proxy config", hint="Name Salt's folder, as in /etc/salt")
    configs, report = [SaltConfig(folder, role) for role in roles], Migration()
    # Salt's packages install a file for each role, which holds only comments until it is used.
    first = next((each for each in configs if each.layer.values and _has_trees(each.opts)), configs[0])
    opts = first.opts
    subject = _subject(opts, report)
    ctx = guarded_context(subject, Guard())
    judge = Judge(ctx, report)
    report.has_trees, report.has_master = _has_trees(opts), opts.role == "master"
    for config in configs:
        report.files.update(map(shown_path, config.layer.files.values()))
        config.check(judge)
    if report.has_trees:
        trees = Trees(judge, report)
        trees.read(ctx.fileserver, holds_states=True)
        trees.read(pillar_tree(opts), holds_states=False)
        trees.render(subject)
    report.files.update(check_modules(judge))
    judge.add_differences()
    report.add(_timed_jobs(folder))
    report.hosts = judge_hosts(opts) if report.has_master and opts.salt_minions else {}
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
