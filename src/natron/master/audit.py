"""The audit log: a line of JSON for each login, job, runner, key change and refusal, with no job's arguments."""

from __future__ import annotations

import datetime
import json
import logging
import os
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from natron.config import Config
from natron.data.secrets import Secrets
from natron.logs.handlers import LogFile

_FILE_BYTES, _OLD_FILES = 50 << 20, 9
_LONGEST_FIELD = 1000
REFUSALS_PER_MINUTE = 1000
"""Past this a user's refusals are only counted, so that a flood cannot push the history out of the log."""
_USERS_PER_MINUTE = 1000


class _PrivateFile(LogFile):
    permissions = 0o600


class Audit:
    def __init__(self, opts: Config) -> None:
        self.on_record: Callable[[str], None] | None = None
        path = os.path.join(opts.paths.state, opts.audit_log or "audit.log")
        self._file = _PrivateFile(path, _FILE_BYTES, _OLD_FILES)
        self._refusals: Counter[str] = Counter()
        self._minute_ends = 0.0

    def record(self, action: str, user: str, **details: Any) -> None:
        if self.on_record:
            self.on_record(action)
        self._write(action, user, details)

    def refused(self, user: str, reason: str, **details: Any) -> None:
        if self.on_record:
            self.on_record("refused")
        if time.monotonic() > self._minute_ends:
            self.close()
        counted = user if user in self._refusals or len(self._refusals) < _USERS_PER_MINUTE else ""
        self._refusals[counted] += 1
        if self._refusals[counted] <= REFUSALS_PER_MINUTE:
            self._write("refused", user, {"reason": reason, **details})

    def close(self) -> None:
        """End the minute, and say how many refusals it left out."""
        for user, count in self._refusals.items():
            if count > REFUSALS_PER_MINUTE:
                self._write(
                    "refused", user, {"reason": "Too many refusals to list", "more": count - REFUSALS_PER_MINUTE}
                )
        self._refusals.clear()
        self._minute_ends = time.monotonic() + 60

    def _write(self, action: str, user: str, details: dict[str, Any]) -> None:
        now = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
        if isinstance(target := details.get("tgt"), str):  # Such as db_password:VALUE.
            details["tgt"] = Secrets().learn(target).redact(target)
        fields = {"time": now, "action": action, "user": user, **details}
        short = {key: value if isinstance(value, int) else str(value)[:_LONGEST_FIELD] for key, value in fields.items()}
        self._file.emit(logging.makeLogRecord({"msg": json.dumps({"version": 1, **short})}))
