"""Keeps a value secret as it passes from one job to another."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from natron.data.secrets import Secrets
from natron.ports import Link

_JOBS = ("jobs.run", "jobs.start", "peer.publish")
_RUNNERS = ("runner.run", "peer.runner")
_OTHERS = ("runner.start", "runner.begin", "wheel.call", "event.send", "events.publish")


class ConfidingLink(Link):
    """A line to the master that names the job's secrets in what it sends, and learns those in what comes back."""

    def __init__(self, link: Link, secrets: Secrets) -> None:
        self._link = link
        self._secrets = secrets

    def request(self, op: str, /, **params: Any) -> Any:
        answer = self._link.request(op, **self._marked(op, params))
        if op in _RUNNERS:
            self._secrets.add(*answer[4])  # The `secrets` of an `Outcome`.
        elif op == "peer.publish":
            self._learn(answer)
        return answer

    def stream(self, op: str, /, **params: Any) -> Iterator[Any]:
        items = self._link.stream(op, **self._marked(op, params))
        return self._learning(items) if op == "jobs.run" else items

    def _marked(self, op: str, params: dict[str, Any]) -> dict[str, Any]:
        if op not in _JOBS + _RUNNERS + _OTHERS or not (found := self._secrets.found_in(params)):
            return params
        return params | ({"job": params["job"] | {"secrets": found}} if op in _JOBS else {"secrets": found})

    def _learning(self, pages: Iterator[Any]) -> Iterator[Any]:
        try:
            for page in pages:
                self._learn(page)
                yield page
        finally:
            getattr(pages, "close", bool)()

    def _learn(self, page: list[list[Any]]) -> None:
        for kind, *fields in page:
            if kind == "secrets":
                self._secrets.add(*fields[0])
