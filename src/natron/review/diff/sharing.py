"""Lets minions share work. A piece of work notes what it reads, and whoever would read the same gets its result.

Work is deterministic, so what it asks next follows from the answers so far. The results of one piece therefore form a
tree of questions, and finding one costs no more than asking them, however many minions there are.
"""

from __future__ import annotations

import hashlib
import io
import pickle
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple, TypeVar

from natron.data.merge import deep_copy

T = TypeVar("T")
Question = tuple[str, Hashable]
"""A source, such as `grains`, and a key of it."""
SIDE: Question = ("given", "side")
"""Asked by whatever reads something that differs between the two revisions."""
ID: Question = ("given", "id")
_EVERY = ...
_MOST_ANSWERS = 128
"""Bounds the memory that goes to results which are only ever right for one minion."""
_LOOKUPS = ("__getitem__", "get", "__contains__")
_SCANS = (
    *("__iter__", "__reversed__", "__len__", "__repr__", "__eq__", "__ne__", "__or__", "__ror__"),
    *("keys", "values", "items", "copy"),
)
_EDITS = ("__setitem__", "__delitem__", "__ior__", "clear", "pop", "popitem", "setdefault", "update")


class Gap(NamedTuple):
    """Something that was not worked out, so that what depends on it is not compared."""

    reason: str
    file: str | None = None
    line: int | None = None


def fingerprint(value: Any) -> bytes:
    """Equal only for values that no template can tell apart. Unlike `==`, it heeds types and the order of keys."""
    pickler = pickle.Pickler(stream := io.BytesIO())
    pickler.fast = True  # Otherwise equal values differ by which of their parts are one object.
    try:
        pickler.dump(value)
    except (pickle.PicklingError, TypeError, AttributeError, ValueError, RecursionError):
        return repr(value).encode(errors="backslashreplace")
    return hashlib.blake2b(stream.getbuffer(), digest_size=16).digest()


class Data:
    """Grains or a pillar, which nothing may change."""

    def __init__(self, values: Mapping[Any, Any]) -> None:
        self.values = values
        self._fingerprints: dict[Hashable, bytes | None] = {}

    def fingerprint(self, key: Hashable = _EVERY) -> bytes | None:
        if key not in self._fingerprints:
            is_absent = key is not _EVERY and key not in self.values
            whole = self.values if key is _EVERY else self.values.get(key)
            self._fingerprints[key] = None if is_absent else fingerprint(whole)
        return self._fingerprints[key]


class _Record:
    __slots__ = ("answers", "gaps")

    def __init__(self) -> None:
        self.answers: dict[Question, Hashable] = {}
        self.gaps: dict[Gap, None] = {}


class _Node:
    """Holds a question and a node for each answer, or else a result with its record."""

    __slots__ = ("by_answer", "question", "record", "result")

    def __init__(self) -> None:
        self.question: Question | None = None
        self.by_answer: dict[Hashable, _Node] = {}
        self.record: _Record | None = None
        self.result: Any = None


class Results:
    """The work done so far, for any minion at either revision."""

    def __init__(self) -> None:
        self._roots: dict[Hashable, _Node] = {}

    def find(self, key: Hashable, answer: Callable[[Question], Hashable]) -> _Node | None:
        node = self._roots.get(key)
        while node and node.question:
            node = node.by_answer.get(answer(node.question))
        return node

    def keep(self, key: Hashable, record: _Record, result: Any) -> None:
        node = self._roots.setdefault(key, _Node())
        for question, answer in record.answers.items():
            if node.question != question:
                node.question, node.by_answer, node.record, node.result = question, {}, None, None
            if answer not in node.by_answer and len(node.by_answer) >= _MOST_ANSWERS:
                node.by_answer.popitem()
            node = node.by_answer.setdefault(answer, _Node())
        node.question, node.by_answer, node.record, node.result = None, {}, record, result


class Inputs:
    """What one minion's renders can read at one revision, with the record of what they did read."""

    def __init__(self, results: Results, side: str, minion: str, **data: Data) -> None:
        self._results = results
        self._given: dict[Hashable, str] = {SIDE[1]: side, ID[1]: minion}
        self._data = data
        self._open = [_Record()]
        self.minion = minion
        self.watched = {source: _Watched(source, each, self) for source, each in data.items()}
        self.is_altered = False
        """Whether a render has changed what later ones see, such as the pillar. Nothing more is then shared."""

    @property
    def gaps(self) -> list[Gap]:
        return list(self._open[0].gaps)

    @property
    def reads_the_edit(self) -> bool:
        return SIDE in self._open[0].answers

    def note(self, question: Question) -> None:
        if question not in (answers := self._open[-1].answers):
            answers[question] = self._answer(question)

    def note_gap(self, gap: Gap) -> None:
        self._open[-1].gaps[gap] = None

    def shared(self, key: Hashable, work: Callable[[], T], is_reusable: Callable[[], bool] = lambda: True) -> T:
        """The result of `work`, which nobody may change. It must follow from `key` and from what it is seen to read."""
        if not self.is_altered and (found := self._results.find(key, self._answer)) and found.record:
            self._take_in(found.record)
            return found.result
        self._open.append(record := _Record())
        try:
            result = work()
        finally:
            self._open.pop()
            self._take_in(record)
            self.is_altered = self.is_altered or any(
                self.watched[source]._has_changed(read) for source, read in record.answers if source in self.watched
            )
        if not self.is_altered and is_reusable():
            self._results.keep(key, record, result)
        return result

    def _take_in(self, record: _Record) -> None:
        self._open[-1].answers |= record.answers
        self._open[-1].gaps |= record.gaps

    def _answer(self, question: Question) -> Hashable:
        source, key = question
        return self._data[source].fingerprint(key) if source in self._data else self._given[key]


class _Watched(dict[Any, Any]):
    """A real dict to templates. It notes each key that is read, and hands out its own copy of the value."""

    def __init__(self, source: str, data: Data, inputs: Inputs) -> None:
        dict.__init__(self, data.values)
        self._source = source
        self._data = data
        self._inputs = inputs
        self._copied: set[Hashable] = set()

    def _has_changed(self, key: Hashable) -> bool:
        keys = self._copied if key is _EVERY else self._copied & {key}
        return any(fingerprint(dict.get(self, each)) != self._data.fingerprint(each) for each in keys)

    def _read(self, key: Hashable) -> None:
        self._inputs.note((self._source, key))
        for each in list(dict.keys(self)) if key is _EVERY else (key,):
            value = dict.get(self, each)
            if isinstance(value, dict | list | set) and each not in self._copied:
                self._copied.add(each)
                if value is self._data.values.get(each):
                    dict.__setitem__(self, each, deep_copy(value))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.copy(),)


def _watching(name: str) -> Callable[..., Any]:
    plain = getattr(dict, name)

    def method(self: _Watched, /, *args: Any, **kwargs: Any) -> Any:
        self._read(args[0] if name in _LOOKUPS and args else _EVERY)
        if name in _EDITS:
            self._inputs.is_altered = True
        return dict(dict.items(self)) if name == "copy" else plain(self, *args, **kwargs)

    return method


for _name in (*_LOOKUPS, *_SCANS, *_EDITS):
    setattr(_Watched, _name, _watching(_name))
