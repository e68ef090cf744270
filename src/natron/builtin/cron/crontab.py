"""A user's crontab. Managed entries follow Salt's marker line and carry its identifiers, so Salt's are adopted."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from typing import NamedTuple

from natron.errors import ArgumentError, Missing
from natron.host.assignments import one_line
from natron.host.lines import TextFile, split_keeping_ends
from natron.host.shell import Shell

MARKER = "# Lines below here are managed by Salt, do not edit"
FIELDS = {"minute": (0, 59), "hour": (0, 23), "daymonth": (1, 28), "month": (1, 12), "dayweek": (0, 6)}
"""The time fields, each with the range that `random` draws from."""
_IDENTIFIER, _DISABLED = "SALT_CRON_IDENTIFIER:", "#DISABLED#"
_JOB = re.compile(rf"({_DISABLED})?\s*(@\w+|[\d*~]\S*(?:\s+\S+){{4}})\s+(\S.*)")
_COMMENTED_JOB = re.compile(r"#+\s*(?:@(?:reboot|\w+ly|midnight)|(?:[\d*~][\d*~,/-]*\s+){3}\S+\s+\S+)\s+\S")
_VARIABLE = re.compile(r"\s*([^\s#=@*]+)\s*=\s*(.*)")


class Job(NamedTuple):
    """One entry. `when` is five time fields, or one word such as `@daily`."""

    when: tuple[str, ...]
    cmd: str
    identifier: str | None = None
    comment: str | None = None
    commented: bool = False

    def lines(self) -> list[str]:
        note = " ".join(filter(None, [self.comment, self.identifier and _IDENTIFIER + self.identifier]))
        notes = [f"# {line}" for line in note.split("\n")] if note else []
        return [*notes, f"{_DISABLED * self.commented}{' '.join(self.when)} {self.cmd}"]


class Crontab:
    """A crontab's text, edited in place. Lines above the marker are the user's own and are never matched."""

    def __init__(self, text: str) -> None:
        self._lines = [line.removesuffix("\n") for line in split_keeping_ends(text)]

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line in self._lines)

    @property
    def _start(self) -> int | None:
        return next((at + 1 for at, line in enumerate(self._lines) if line.strip() == MARKER), None)

    def unmanaged(self) -> list[str]:
        return self._lines[: self._start - 1] if self._start else self._lines

    def _managed(self) -> range:
        return range(self._start or len(self._lines), len(self._lines))

    def jobs(self) -> list[tuple[slice, Job]]:
        """Each job with the lines that it takes: its own and the comments right above.

        A job that was commented out by hand is no such comment, and keeps those above it and their identifier.
        """
        found = []
        notes: list[str] = []
        is_named = False
        for at in self._managed():
            line = self._lines[at].strip()
            if match := _JOB.fullmatch(line):
                comment, _, identifier = "\n".join(notes).partition(_IDENTIFIER)
                name = identifier.partition("\n")[0].strip()
                job = Job(tuple(match[2].split()), match[3], name or None, comment.strip() or None, bool(match[1]))
                found.append((slice(at - len(notes), at + 1), job))
            if match or not line.startswith("#") or (_COMMENTED_JOB.match(line) and _IDENTIFIER not in line):
                notes, is_named = [], False
                continue
            if _IDENTIFIER in line:
                notes, is_named = [] if is_named else notes, True
            notes.append(line[1:].removeprefix(" "))
        return found

    def variables(self) -> list[tuple[int, str, str]]:
        matches = ((at, _VARIABLE.fullmatch(self._lines[at])) for at in self._managed())
        return [(at, match[1], match[2].strip()) for at, match in matches if match]

    def matching(self, cmd: str, identifier: str | None) -> list[tuple[slice, Job]]:
        """The jobs with this identifier or, failing that, those with this command and no identifier of their own."""
        jobs = self.jobs()
        named = [(span, job) for span, job in jobs if identifier and job.identifier == identifier.strip()]
        return named or [
            (span, job) for span, job in jobs if job.cmd == cmd.strip() and job.identifier in (None, job.cmd)
        ]

    def set_job(self, job: Job, taken: Collection[tuple[str, ...]] = ()) -> str:
        """Give `new`, `updated` or `present`. A time of `random` and a comment of None keep what is there.

        `taken` are the times at which the same command is wanted too, so jobs with those are not this one.
        """
        cmd = one_line("A cron command", job.cmd.strip())
        identifier = one_line("A cron identifier", (job.identifier or "").strip()) or None
        found = self.matching(cmd, identifier)
        own = [each for each in found if _fits(job.when, each[1].when)]
        free = [each for each in found if not any(_fits(when, each[1].when) for when in taken)]
        span, old = next(iter([each for each in own if each in free] or own or free), (None, None))
        comment = old.comment if old and job.comment is None else job.comment
        comment = "\n".join(line.rstrip() for line in (comment or "").strip().split("\n")) or None
        job = Job(_settle(job.when, old.when if old else ()), cmd, identifier, comment, job.commented)
        if not (match := _JOB.fullmatch(job.lines()[-1])) or match[3] != cmd:
            raise ArgumentError(f"'{job.lines()[-1]}' is not a time and a command that cron can read")
        if job == old:
            return "present"
        if [read for _, read in Crontab("\n".join([MARKER, *job.lines()])).jobs()] != [job]:
            raise ArgumentError(f"A job's comment may not look like a job, or hold {_IDENTIFIER}")
        if span and old:
            if job.lines()[:-1] == old.lines()[:-1]:
                self._lines[span.stop - 1] = job.lines()[-1]
            else:
                self._lines[span] = job.lines()
            return "updated"
        self._mark()
        if (
            self._lines[-1].lstrip().startswith("#")
            and self._start != len(self._lines)
            and not _JOB.match(self._lines[-1])
        ):
            self._lines.append("")  # Keeps someone's closing comment from becoming this job's.
        self._lines += job.lines()
        return "new"

    def remove(self, jobs: list[tuple[slice, Job]]) -> str:
        for span, _ in reversed(jobs):
            del self._lines[span]
        return "removed" if jobs else "absent"

    def set_variable(self, name: str, value: str) -> str:
        line = one_line("A cron variable", f"{name}={value.strip() or chr(34) * 2}")
        if not (match := _VARIABLE.fullmatch(line)) or match[1] != name:
            raise ArgumentError(f"{name!r} is not a valid variable name")
        variables = self.variables()
        if name in [key for _, key, _ in variables]:
            stale = [at for at, key, old in variables if key == name and old not in (value.strip(), match[2])]
            for at in stale:
                self._lines[at] = line
            return "updated" if stale else "present"
        self._mark()
        # A variable only reaches the jobs below it.
        self._lines.insert(next((span.start for span, _ in self.jobs()), len(self._lines)), line)
        return "new"

    def remove_variable(self, name: str) -> str:
        found = [at for at, key, _ in self.variables() if key == name]
        for at in reversed(found):
            del self._lines[at]
        return "removed" if found else "absent"

    def _mark(self) -> None:
        if self._start is None:
            self._lines.append(MARKER)


def _fits(wanted: tuple[str, ...], when: tuple[str, ...]) -> bool:
    return len(wanted) == len(when) and all(
        have.isdecimal() if want.lower().startswith("random") else have == want.strip()
        for want, have in zip(wanted, when, strict=True)
    )


def _settle(when: tuple[str, ...], old: tuple[str, ...]) -> tuple[str, ...]:
    """The time with each `random` or `random:LOW:HIGH` replaced by the number drawn before, or by a new one."""
    import random

    if len(when) != len(FIELDS):
        return when
    settled = []
    for (field, (low, high)), value, before in zip(FIELDS.items(), when, old if len(old) > 1 else "*****", strict=True):
        if match := re.fullmatch(r"random(?::(\d+):(\d+))?", value.strip().lower()):
            if match[1]:
                low, high = sorted(map(int, match.groups()))
            kept = before.isdecimal() and (not match[1] or low <= int(before) <= high)
            value = before if kept else str(random.randint(low, high))
        if len(value.split()) != 1:
            raise ArgumentError(f"'{field}' must be a cron field with no spaces, such as 5 or */10, not {value!r}")
        settled.append(value.strip())
    return tuple(settled)


def _crontab(user: str) -> list[str]:
    import pwd

    try:
        own = pwd.getpwnam(user).pw_uid == os.geteuid()
    except KeyError:
        raise Missing(f"User {user} is not available") from None
    return ["crontab"] if own and os.geteuid() else ["crontab", "-u", user]


def read_crontab(shell: Shell, user: str) -> str:
    done = shell.run([*_crontab(user), "-l"])
    # Any other failure must not pass for an empty crontab, which would then be written over the real one.
    if not done.ok and re.search("no crontab for|No such file", done.stderr):
        return ""
    return done.check(f"read the crontab of {user}").stdout


def install_crontab(shell: Shell, user: str, text: str) -> None:
    """Hand a crontab to cron's own tool, which checks it and tells the daemon."""
    shell.run([*_crontab(user), "-"], stdin=text).check(f"install the crontab of {user}")


def as_crontab(data: bytes) -> str:
    """A file's text as cron needs it: plain line feeds, with one at the end."""
    return "".join(f"{line}\n" for line in TextFile(data).lines)
