"""Appends each return or event to a file, as one line of JSON."""

from __future__ import annotations

import fcntl
import os

from natron.builtin.returners.offering import Record, Verdicts, as_json, offer, public, settings
from natron.sdk import Context


def _append(ctx: Context, records: list[Record]) -> Verdicts:
    default = os.path.join(ctx.opts.root_dir, "var/log/natron/events")
    path = os.path.abspath(str(settings(ctx, records[0], "rawfile_json").get("filename") or default))
    os.makedirs(os.path.dirname(path), exist_ok=True)
    lines = "".join(f"{as_json(public(record))}\n" for record in records).encode()
    with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # The devices of a proxy, and a master beside them, may share the file.
        is_file, before = os.path.isfile(path), os.fstat(file.fileno()).st_size
        try:
            while lines:
                lines = lines[file.write(lines) :]
        except OSError:
            if is_file:  # Leave no half line for the next attempt to run into.
                file.truncate(before)
            raise
    return [None] * len(records)


offer("rawfile_json", "Append one line of JSON to the file `rawfile_json.filename`.", _append, _append)
