"""Clearing out by age: file.tidied, pruned and retention_schedule."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, Literal

from natron.builtin.file.cleaning import own_tree
from natron.builtin.file.outcomes import not_there
from natron.host.files import normal
from natron.host.filesteps import Remove, RemoveEmpty, Step, mounts_in
from natron.host.temporaries import is_temporary
from natron.host.textedits.patterns import compile_pattern
from natron.sdk import AbsPath, ArgumentError, Plan, ReadContext, Report, Resource, state
from natron.sdk.arguments import as_list
from natron.sdk.edits import FileChange

_DAY = 86400
_PERIODS: dict[str, Callable[[datetime], object]] = {
    "first_of_hour": lambda moment: (moment.date(), moment.hour),
    "first_of_day": lambda moment: moment.date(),
    "first_of_week": lambda moment: moment.isocalendar()[:2],
    "first_of_month": lambda moment: (moment.year, moment.month),
    "first_of_year": lambda moment: moment.year,
}


@state("file.tidied", manages=Resource("path", role="visits", drift="never"))
def tidied(
    ctx: ReadContext,
    name: AbsPath,
    age: float = 0,
    matches: Any = None,
    rmdirs: bool = False,
    size: int = 0,
    exclude: Any = None,
    full_path_match: bool = False,
    followlinks: bool = False,
    time_comparison: Literal["atime", "ctime", "mtime"] = "atime",
    age_size_logical_operator: str = "OR",
    age_size_only: Literal["age", "size"] | None = None,
    rmlinks: bool = True,
) -> Plan:
    """Remove the files under a folder that are at least `age` days old or at least `size` bytes big.

    A limit that is not given selects nothing; with neither, every file is selected. A name must start with one of the
    regular expressions `matches` and none of `exclude`. `rmdirs` also removes selected folders that end up empty.

    Example:
        /var/tmp/reports:
          file.tidied:
            - age: 30
            - matches: ['.*\\.csv']
    """
    if ctx.files.kind(name) != "dir":
        raise not_there(ctx, f"{name} does not exist or is not a directory.")
    if (combine := {"OR": any, "AND": all}.get(age_size_logical_operator.upper())) is None:
        raise ArgumentError("age_size_logical_operator must be OR or AND")
    wanted, unwanted = ([compile_pattern(str(p)) for p in as_list(given)] for given in (matches or ".*", exclude))
    if age < 0 or size < 0:
        raise ArgumentError("'age' and 'size' cannot be negative")
    if age_size_only and (age or size) and not (age if age_size_only == "age" else size):
        raise ArgumentError(f"age_size_only is {age_size_only}, but no {age_size_only} is given")
    now, root = time.time(), normal(name)
    steps: list[Step] = []
    real = ctx.files.real(root)
    occupied = {root + os.path.dirname(path).removeprefix(real) for path in mounts_in(real) if path != real}
    for path, entry in reversed(own_tree(ctx, root, followlinks)):
        is_link = ctx.files.kind(path, follow=False) == "link"
        is_dir = entry.kind == "dir" and not is_link
        moment = getattr(os.lstat(path), f"st_{time_comparison}") if os.path.lexists(path) else now
        tests = [now - moment >= age * _DAY] if age and age_size_only != "size" else []
        tests += [entry.kind == "file" and entry.size >= size] if size and age_size_only != "age" else []
        label = path if full_path_match else os.path.basename(path)
        if (
            (not tests or combine(tests))
            and any(pattern.match(label) for pattern in wanted)
            and not any(pattern.match(label) for pattern in unwanted)
            and (rmlinks if is_link else not is_dir or (rmdirs and path not in occupied))
            and not (is_link and entry.kind == "dir" and path in occupied)
        ):
            steps.append(RemoveEmpty(path) if is_dir else Remove(path))
        else:
            occupied.add(os.path.dirname(path))
    if not steps:
        return Plan(settled=f"Nothing to remove from directory {name}")
    changes = {"removed": [step.path for step in steps]}
    done = Report(f"Removed {len(steps)} files or directories from directory {name}", changes)
    return Plan(FileChange(ctx, steps, would=Report(f"{name} is set for tidy", changes), done=done))


@state("file.pruned", manages=[])
def pruned(
    ctx: ReadContext, name: AbsPath, recurse: bool = False, ignore_errors: bool = False, older_than: int | None = None
) -> Plan:
    """Remove an empty directory and, with `recurse`, the empty ones under it, if unchanged for `older_than` days.

    It fails if the directory holds anything else, unless `older_than` or `ignore_errors` is set. The latter implies
    `recurse`.
    """
    name, recurse = normal(name), recurse or ignore_errors
    if ctx.files.kind(name, follow=False) != "dir":
        return Plan(settled=f"Directory {name} is not present")
    empty = ctx.files.empty_folders(name, recurse, older_than)
    steps, deleted = [RemoveEmpty(path) for path in empty], sorted(empty)
    if name not in empty and not ignore_errors and not older_than:
        changes = {"deleted": deleted, "errors": ctx.files.occupied_folders(name, recurse, empty)}
        failure = Report(f"Failed to remove directory {name}: it is not empty", changes, result=False)
        if not empty:
            raise not_there(ctx, failure.comment)
        return Plan(FileChange(ctx, steps, would=failure, done=failure))
    if not empty:
        return Plan(settled=f"Nothing to remove under {name}")
    would = Report(f"Directory {name} is set for removal", {"deleted": name})
    done = Report(f"Removed directory {name}", {"deleted": name})
    if recurse:
        would = Report(f"Empty directories under {name} are set for removal", {"deleted": deleted})
        done = Report(f"Recursively removed empty directories under {name}", {"deleted": deleted})
    return Plan(FileChange(ctx, steps, would=would, done=done))


@state("file.retention_schedule", manages=Resource("path", role="visits", drift="never"))
def retention_schedule(
    ctx: ReadContext, name: AbsPath, retain: Any, strptime_format: str | None = None, timezone: str | None = None
) -> Plan:
    """Thin out the backups in a folder, dated by their names (`strptime_format`) or their mtime in `timezone`.

    `retain` gives a number, or all, for most_recent and for first_of_hour, _day, _week, _month and _year.
    Names that do not fit the format are left alone. So is whatever a retained link, such as `latest`, leads to.
    """
    if ctx.files.kind(name) != "dir":
        raise not_there(ctx, f"{name} does not exist or is not a directory.")
    if not isinstance(retain, Mapping) or not retain or set(retain) - {"most_recent", *_PERIODS}:
        raise ArgumentError(f"'retain' must be a mapping with some of most_recent, {', '.join(_PERIODS)}")
    entries = {os.path.basename(path): entry for path, entry in ctx.files.walk(name, max_depth=0)}
    names = [each for each in entries if not is_temporary(each)]
    dated = {each: moment for each in names if (moment := _date(os.path.join(name, each), strptime_format, timezone))}
    newest_first = sorted(dated, key=lambda each: (dated[each], each), reverse=True)
    kept: set[str] = set()
    for rule, count in retain.items():
        if count != "all" and not str(count).isdecimal():
            raise ArgumentError(f"'{rule}' must be a number or all, not {count!r}")
        # Of each period, the last entry assigned is its oldest.
        firsts = {_PERIODS[rule](dated[each]) if rule in _PERIODS else each: each for each in newest_first}
        kept.update(list(firsts.values())[: None if count == "all" else int(count)])
    real = ctx.files.real(name)
    for each in names:
        if entries[each].kind == "link" and (each in kept or each not in dated):
            route = ctx.files.route(os.path.join(real, each))
            kept.update(leaf for folder, leaf in map(os.path.split, route) if folder == real and leaf in dated)
    if not (deleted := [each for each in newest_first if each not in kept]):
        return Plan(settled=f"0 backups were removed from {name}.\n")
    ignored = sorted({".", "..", *names} - set(dated), reverse=True)
    changes = {"retained": sorted(kept, reverse=True), "deleted": sorted(deleted, reverse=True), "ignored": ignored}
    would = Report(f"{len(deleted)} backups would have been removed from {name}.\n", changes)
    done = Report(f"{len(deleted)} backups were removed from {name}.\n", changes)
    return Plan(FileChange(ctx, [Remove(os.path.join(name, each)) for each in deleted], would=would, done=done))


def _date(path: str, form: str | None, timezone: str | None) -> datetime | None:
    import zoneinfo

    if form:
        try:
            return datetime.strptime(os.path.basename(path), form)
        except ValueError:
            return None
    try:
        zone = zoneinfo.ZoneInfo(timezone) if timezone else None
    except (KeyError, ValueError):
        raise ArgumentError(f"Unknown timezone '{timezone}'") from None
    return datetime.fromtimestamp(os.lstat(path).st_mtime if os.path.lexists(path) else time.time(), zone)
