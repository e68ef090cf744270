"""States that succeed or fail by the answer to an HTTP request."""

from __future__ import annotations

import os
import re
import time
from typing import Any, Literal, NamedTuple

from natron.fileserver.urls import without_password
from natron.sdk import Action, ArgumentError, Context, Footprint, Irreversible, Plan, ReadContext, Report, Thing, state
from natron.sdk.arguments import Signature


class _Expected(NamedTuple):
    match: str | None
    match_type: str
    status: Any
    status_type: str

    def verdicts(self, answer: dict[str, Any]) -> list[tuple[bool, str]]:
        checks = []
        if self.match is not None:
            body = answer.get("body", "")
            if self.match_type == "pcre":
                checks.append((bool(re.search(self.match, body)), f'Match pattern "{self.match}" was'))
            else:
                checks.append((self.match in body, f'Match text "{self.match}" was'))
        status = str(answer.get("status", ""))
        if isinstance(self.status, list):
            checks.append((status in map(str, self.status), f"Statuses {self.status} were"))
        elif self.status is not None and self.status_type == "pcre":
            checks.append((bool(re.search(str(self.status), status)), f'Status pattern "{self.status}" was'))
        elif self.status is not None:
            checks.append((status == str(self.status), f"Status {self.status} was"))
        return [(met, f"{subject} {'found' if met else 'not found'}.") for met, subject in checks]


@state("http.query", manages=[])
def query(
    ctx: ReadContext,
    name: str,
    match: str | None = None,
    match_type: Literal["string", "pcre"] = "string",
    status: Any = None,
    status_type: Literal["string", "pcre", "list"] = "string",
    wait_for: float = 0,
    request_interval: float = 1,
    **options: Any,
) -> Plan:
    """Request the URL `name`, and succeed if the answer has the text `match` and the `status`, or one of a list.

    With `wait_for`, try again for that many seconds. Other arguments are those of the function http.query.
    A dry run sends nothing, since a request may change things.

    Example:
        https://example.org/health:
          http.query:
            - status: 200
    """
    if match is None and status is None:
        raise ArgumentError("Either match text (match) or a status code (status) is required.")
    for pattern in (match if match_type == "pcre" else None, status if status_type == "pcre" else None):
        try:
            re.compile(str(pattern))
        except re.error as error:
            raise ArgumentError(f"{pattern!r} is not a regular expression: {error}") from None
    expected = _Expected(match, match_type, status, status_type)
    for key in options.keys() - {*_request_arguments()}:
        if ctx.state:
            ctx.state.unknown_argument(key, [*_request_arguments(), *_Expected._fields, "wait_for", "request_interval"])
        del options[key]
    options = {**options, "status": True, "text": True, "decode_body": True, "test": False}

    def request(ctx: Context) -> Report:
        deadline = time.monotonic() + wait_for
        while True:
            patience = {"timeout": max(deadline - time.monotonic(), 1)} if wait_for else {}
            answer = ctx.call("http.query", name, **patience | options)
            verdicts = expected.verdicts(answer)
            met = "status" in answer and all(met for met, _ in verdicts)
            if met or time.monotonic() + request_interval > deadline:
                break
            time.sleep(request_interval)
        sentences = [sentence for _, sentence in verdicts]
        if not met and "error" in answer:
            sentences.append(answer["error"])
        return Report(" ".join(sentences), result=met, extra={"data": answer})

    saved = (options.get(key) for key in ("text_out", "headers_out", "decode_out"))
    only_reads = str(options.get("method") or "GET").upper() in ("GET", "HEAD", "OPTIONS")
    return Plan(
        Action(
            request,
            would=Report(f"{without_password(name)} would be requested", result=True),  # It never reports a change.
            footprint=Footprint(writes=[Thing("file", os.path.abspath(str(path))) for path in saved if path]),
            reversal=None if only_reads else Irreversible("a request that was sent cannot be taken back"),
        )
    )


def _request_arguments() -> list[str]:
    from natron.builtin.http.functions import WITHOUT_EFFECT, query

    return [*Signature("http.query", query).parameters, *WITHOUT_EFFECT]


@state("http.wait_for_successful_query", manages=[])
def wait_for_successful_query(ctx: ReadContext, name: str, wait_for: float = 300, **options: Any) -> Plan:
    """As http.query, trying every `request_interval` seconds until it succeeds or `wait_for` seconds have passed."""
    return query(ctx, name, wait_for=wait_for, **options)
