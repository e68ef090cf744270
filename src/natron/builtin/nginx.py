"""The nginx web server."""

from __future__ import annotations

import re
import shlex
from typing import Any, Literal

from natron.sdk import CommandError, Context, ReadContext, function

_COUNTERS = ("active connections", "accepted", "handled", "requests", "reading", "writing", "waiting")


def _about(ctx: ReadContext, flag: str) -> str:
    return ctx.query(["nginx", flag], merge_stderr=True).check().stdout


@function("nginx.version", read_only=True)
def version(ctx: ReadContext) -> str:
    """Give the version, such as 1.22.1."""
    if not (found := re.search(r"version: [^/\s]+/(\S+)", text := _about(ctx, "-v"))):
        raise CommandError(f"nginx gave no version: {text.strip()}")
    return found[1]


@function("nginx.build_info", read_only=True)
def build_info(ctx: ReadContext) -> dict[str, list[str]]:
    """Give what nginx says about itself, and the arguments that it was built with."""
    about, _, arguments = _about(ctx, "-V").partition("configure arguments:")
    return {"info": about.splitlines(), "build arguments": shlex.split(arguments)}


@function("nginx.configtest")
def configtest(ctx: Context) -> dict[str, Any]:
    """Check the config files. `result` says whether nginx would start with them.

    Example: natron exec 'web*' nginx.configtest
    """
    done = ctx.run(["nginx", "-t"], merge_stderr=True)
    ctx.retcode = int(not done.ok)
    if done.ok:
        return {"comment": "Syntax OK", "stdout": done.stdout.rstrip(), "result": True}
    return {"comment": "Syntax Error", "stderr": done.stdout.rstrip(), "result": False}


@function("nginx.signal")
def signal(ctx: Context, signal: Literal["start", "reopen", "stop", "quit", "reload"]) -> str:
    """Start nginx, or tell it to reopen its logs, stop, quit or reload."""
    argv = ["nginx"] if signal == "start" else ["nginx", "-s", signal]
    ctx.run(argv).check(f"{signal} nginx")
    return f'Command: "{" ".join(argv)}" completed successfully!'


@function("nginx.status")
def status(ctx: Context, url: str = "http://127.0.0.1/status") -> dict[str, int]:
    """Give the counters on a `stub_status` page."""
    answer = ctx.call("http.query", url)
    numbers = re.findall(r"\d+", page := answer.get("body", ""))
    if not page.startswith("Active connections") or len(numbers) < len(_COUNTERS):
        raise CommandError(f"Cannot read nginx's status: {answer.get('error', 'the page is not a stub_status page')}")
    return dict(zip(_COUNTERS, map(int, numbers), strict=False))
