"""Helpers for job ids and job records, which returners use."""

from __future__ import annotations

import calendar
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any


def gen_jid(opts: Any = None) -> str:
    return f"{datetime.now(UTC):%Y%m%d%H%M%S%f}"


def is_jid(jid: Any) -> bool:
    return isinstance(jid, str) and len(stamp := jid.partition("_")[0]) == 20 and stamp.isdecimal()


def jid_to_time(jid: Any) -> str:
    if not is_jid(jid := str(jid)):
        return ""
    return (
        f"{jid[:4]}, {calendar.month_abbr[int(jid[4:6])]} {jid[6:8]} {jid[8:10]}:{jid[10:12]}:{jid[12:14]}.{jid[14:20]}"
    )


def format_job_instance(job: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "Function": job.get("fun", "unknown-function"),
        "Arguments": list(job.get("arg", [])),
        "Target": job.get("tgt", "unknown-target"),
        "Target-type": job.get("tgt_type", "list"),
        "User": job.get("user", "root"),
        **({"Metadata": job["metadata"]} if "metadata" in job else {}),
    }


def format_jid_instance(jid: Any, job: Mapping[str, Any]) -> dict[str, Any]:
    return format_job_instance(job) | {"StartTime": jid_to_time(jid)}


def format_jid_instance_ext(jid: Any, job: Mapping[str, Any]) -> dict[str, Any]:
    return format_jid_instance(jid, job) | {"JID": jid}


def get_keep_jobs_seconds(opts: Mapping[str, Any]) -> float:
    seconds, hours = opts.get("keep_jobs_seconds", 86400), opts.get("keep_jobs", 24)
    return hours * 3600 if seconds == 86400 and hours is not None else seconds
