"""The stand-in for the event that a reactor file answers, which leads a template down each of its branches in turn."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from natron.review.unknown import MARK, Unknown

_MOST_RENDERS = 24


class Answers:
    """What one imagined event says to each test. It says yes once the `planned` answers have run out."""

    def __init__(self, planned: list[bool]) -> None:
        self._planned = planned
        self.given: dict[tuple[str, str, str], bool] = {}

    def to(self, path: str, test: str, operand: Any) -> bool:
        if (question := (path, test, repr(operand))) not in self.given:
            if test == "==" and any(said and asked[:2] == (path, test) for asked, said in self.given.items()):
                return False  # It cannot equal two things.
            turn = len(self.given)
            self.given[question] = self._planned[turn] if turn < len(self._planned) else True
        return self.given[question]


def imagined_events() -> Iterator[Answers]:
    """Render with each before taking the next, which differs from an earlier one in one answer."""
    plans: list[list[bool]] = [[]]
    for turn, plan in enumerate(plans):
        if turn == _MOST_RENDERS:
            return
        yield (answers := Answers(plan))
        said = list(answers.given.values())
        plans += [[*said[:index], False] for index in range(len(plan), len(said))]


class EventPart(Unknown):
    """The tag, the data, or any value within them."""

    _answers: Answers
    _path: str

    @classmethod
    def of(cls, answers: Answers, path: str) -> EventPart:
        part = cls(MARK)
        part._answers, part._path = answers, path
        return part

    def __getattr__(self, name: str) -> EventPart:
        super().__getattr__(name)
        return self[name]

    def __getitem__(self, key: Any) -> EventPart:
        return self.of(self._answers, f"{self._path}:{key}")

    def get(self, key: Any, default: Any = None) -> EventPart:
        return self[key]

    def items(self) -> list[tuple[EventPart, EventPart]]:
        return [(self["key"], self["value"])]

    def __iter__(self) -> Iterator[str]:
        yield self["item"]

    def __bool__(self) -> bool:
        return self._answers.to(self._path, "is set", None)

    def __eq__(self, other: object) -> bool:
        return self._answers.to(self._path, "==", other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __contains__(self, item: object) -> bool:
        return self._answers.to(self._path, "holds", item)

    def startswith(self, prefix: Any, *span: Any) -> bool:
        return self._answers.to(self._path, "starts", prefix)

    def endswith(self, suffix: Any, *span: Any) -> bool:
        return self._answers.to(self._path, "ends", suffix)

    __hash__ = str.__hash__
