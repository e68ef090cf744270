"""Values known to be secret, and their removal from the copies kept for people."""

from __future__ import annotations

import _thread
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from natron.data.masks import MASK as MASK
from natron.data.masks import leaves as leaves

if TYPE_CHECKING:
    from natron.data.secret_history import History
    from natron.data.secret_names import Secrecy
    from natron.data.secret_search import Search

_MANY = 20
ORDINARY = "\0"
"""In a list of secrets, this begins one that is also a name in plain view, such as that of a user."""
GUARDED = "\1"
"""This begins a second entry for one that the site keeps from plain view, as by encrypting it."""


class Secrets:
    """The secret values that one job or daemon has seen. A copy is `Secrets(other)`, or made from `list(other)`."""

    def __init__(self, values: Iterable[str] = (), *, history: str | None = None) -> None:
        self._values: set[str] = set()
        self._in_order: list[str] = []
        self._searched = 0
        self._lock = _thread.RLock()  # Parallel states share this. `threading` is slow to import.
        self._in_view: set[str] = set()
        self._guarded: set[str] = set()
        self._search: Search | None = None
        self._history_path = history
        self._history: History | None = None
        self.add(*values)

    def add(self, *values: str) -> None:
        """Remember secrets. Each line counts too, because a diff shows a long one line by line."""
        for value in values:
            if value.startswith(GUARDED):
                self._guarded.add(value := value[1:])
            if value.startswith(ORDINARY):
                self._in_view.add(value := value[1:])
                self._search = None
            for part in (value, *value.splitlines()) if "\n" in value or "\r" in value else (value,):
                if (part := part.strip()).strip("*") and part not in self._values:
                    self._in_order.append(part)
                    self._values.add(part)

    def guard(self, *values: str) -> None:
        """Remember secrets that were decrypted, came from a store of secrets, or were marked as such."""
        self.add(*(GUARDED + value for value in values))

    def holds_guarded(self, data: Any) -> bool:
        return bool(Secrets(self._guarded).found_in(data))

    def in_view(self, *names: str) -> None:
        """Note the names of users, states and the like. Masking a password that equals one would give it away."""
        for name in names:
            if len(name) <= 16 and name not in self._in_view and _is_plain_name(name):
                self._in_view.add(name)
                if name in self._values:
                    self._search = None

    def learn(self, data: Any) -> Secrets:
        """Remember the values in `data` that stand under names like `password`."""
        from natron.data.secret_calls import may_hold_secrets

        if data and may_hold_secrets(repr(data)):
            from natron.data.secret_search import gather

            found, names = gather(data)
            self.in_view(*(name for name in names if name not in self._values))
            self.add(*found)
        return self

    def learn_call(self, fun: str, args: Sequence[Any], kwargs: dict[str, Any] | None = None) -> Secrets:
        """Remember the secrets among a call's arguments. A compound command has a list of them for each function."""
        if not (args or kwargs):
            return self
        from natron.data.secret_calls import named_arguments, named_keywords

        calls = zip(fun.split(","), args, strict=False) if "," in fun else [(fun, args)]
        named = [named_arguments(name.strip(), given) for name, given in calls if isinstance(given, list | tuple)]
        return self.learn([args, kwargs, named, named_keywords(fun, kwargs or {})])

    def __iter__(self) -> Iterator[str]:
        yield from (ORDINARY + value if value in self._in_view else value for value in list(self._in_order))
        yield from (GUARDED + value for value in sorted(self._guarded))

    def __len__(self) -> int:
        return len(self._values)

    def __contains__(self, value: object) -> bool:
        return value in self._values

    @property
    def search(self) -> Search:
        """What finds these secrets in a text."""
        with self._lock:
            if (search := self._search) is None:
                from natron.data.secret_search import Search

                search = self._search = Search()
                self._searched = 0
            if self._searched < (count := len(self._in_order)):
                search.extend(self._in_order[self._searched : count], self._in_view)
                self._searched = count
        return search

    @property
    def history(self) -> History | None:
        """The secrets that this machine has written to files before."""
        if self._history is None and self._history_path and (self._values or os.path.exists(self._history_path)):
            from natron.data.secret_history import History

            self._history = History(self._history_path)
        return self._history

    def redact(self, data: Any, path: str = "") -> Any:
        """A copy of `data` without known secrets, values under secret names, or the old values that they replace.

        `path` is where the data was found, such as `db:password`.
        """
        if not path:
            return data if self._has_nothing_to_hide(data) else self._masked(data, "", "no")
        for key in reversed(keys := path.split(":")):
            data = {key: data}
        data = self.redact(data)
        for _ in keys:
            [data] = data.values()
        return data

    def redact_call(self, fun: str, args: Sequence[Any], kwargs: dict[str, Any] | None) -> tuple[list[Any], Any]:
        """A call's arguments as they may be kept."""
        if not (args or kwargs):
            return list(args), kwargs
        self.learn_call(fun, args, kwargs)
        return self._masked_arguments(fun, args), self.redact(kwargs)

    def redact_return(self, fun: str, args: Sequence[Any], kwargs: dict[str, Any] | None, value: Any) -> Any:
        """What a call returned, as it may be kept."""
        if value is None or isinstance(value, bool) or (fun.startswith("state.") and _is_run(value)):
            return value
        from natron.data.secret_calls import looked_up, may_hold_secrets

        self.learn_call(fun, args, kwargs)
        path = looked_up(fun, args, kwargs or {})
        if not (self._values or path or may_hold_secrets(repr(value))):
            return value
        if not fun.startswith("sys."):  # Docs have only examples.
            self.learn(value)
        return self.redact(value, path)

    def found_in(self, data: Any) -> list[str]:
        """The secrets that `data` holds, for whoever it is handed to. The others are none of their business."""
        if not self._values:
            return []
        found: set[str] = set()
        for text in leaves(data, keys=True):
            found.update(text[start:end] for start, end in self.search.spans(text))
            if text in self._values and text not in self._in_view:
                found.add(text)
        return sorted(found)

    def _has_nothing_to_hide(self, data: Any) -> bool:
        """Looking through a long list as one text is much quicker than walking it."""
        if self._values or not isinstance(data, list) or len(data) < _MANY:
            return False
        from natron.data.secret_names import may_name_secrets

        return not (self.history or may_name_secrets(repr(data)))

    def _masked_arguments(self, fun: str, args: Sequence[Any]) -> list[Any]:
        from natron.data.secret_calls import named_arguments

        if "," in fun:
            calls = itertools.zip_longest(fun.split(",")[: len(args)], args, fillvalue="")
            return [self._masked_arguments(name, each) if isinstance(each, list) else each for name, each in calls]
        hidden = [value for each in named_arguments(fun, args) if self.redact(each) != each for value in each.values()]

        def masked(value: Any) -> Any:
            if any(value is each for each in hidden):
                return self._masked(value, "password", "yes")
            return [masked(each) for each in value] if hidden and isinstance(value, list) else self.redact(value)

        return [masked(value) for value in args]

    def _masked(self, data: Any, name: str, level: Secrecy) -> Any:
        if isinstance(data, dict):
            return self._masked_mapping(data, name, level) if data else {}
        if isinstance(data, list | tuple):
            return [self._masked(item, name, level) for item in data]
        if level != "no":
            from natron.data.secret_names import is_secret_value

            if is_secret_value(name, data, level) or (isinstance(data, str) and data in self._values):
                return MASK
        if isinstance(data, str):
            if name == "diff" or data.startswith("--- ") or "\n@@ -" in data:
                from natron.data.secret_diffs import masked_diff

                return masked_diff(data, self)
            return self.search.masked(data) if self._values else data
        if isinstance(data, bytes) and self._values:
            return self.search.masked(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        return data

    def _masked_mapping(self, data: dict[Any, Any], name: str, level: Secrecy) -> dict[Any, Any]:
        from natron.data.secret_names import levels

        masked = {}
        for key, value, label, own in levels(data, name, level):
            shown = self.search.masked_key(key) if self._values and isinstance(key, str) else key
            while shown != key and shown in masked:  # Two keys that differ only in their secrets.
                shown = shown.replace(MASK, f"{MASK}*", 1)
            masked[shown] = self._masked(value, label, own)
        for old, new in (("old", "new"), ("before", "after")):
            if old in masked and new in masked:
                masked[old] = _withheld(masked[old], data[new], masked[new])
        for fun_key in ("fun", "function", "name") if self._values else ():
            if isinstance(fun := data.get(fun_key), str):
                for key in ("arg", "args", "job_args", "fun_args"):
                    if isinstance(data.get(key), list):
                        masked[key] = self._masked_arguments(fun, data[key])
                break
        return masked


def _is_run(value: Any) -> bool:
    """Whether these are the results of states, which the engine has masked."""
    return isinstance(value, dict) and all(isinstance(each, dict) and "__run_num__" in each for each in value.values())


def _is_plain_name(text: str) -> bool:
    return text.islower() and text.rstrip("0123456789").replace("-", "").replace("_", "").isalpha()


def _withheld(old: Any, new: Any, shown: Any) -> Any:
    """An old value, masked wherever the new one is."""
    if shown == new or old in (None, ""):
        return old
    if isinstance(old, dict) and isinstance(new, dict) and isinstance(shown, dict):
        return {key: _withheld(value, new.get(key), shown.get(key)) for key, value in old.items()}
    if isinstance(old, list) and isinstance(shown, list):
        return [value if value in shown else MASK for value in old]
    return MASK if any(MASK in text for text in leaves(shown)) else old


def secrets_between(real: Any, masked: Any) -> Iterator[str]:
    """What was taken out of `real` to make `masked`."""
    if isinstance(real, dict) and isinstance(masked, dict):
        real, masked = [*real, *real.values()], [*masked, *masked.values()]
    if isinstance(real, list | tuple) and isinstance(masked, list):
        for pair in zip(real, masked, strict=False):
            yield from secrets_between(*pair)
    elif isinstance(real, str) and isinstance(masked, str) and MASK in masked:
        first, *middle, last = masked.split(MASK)
        others = [*filter(None, middle), last]
        position = len(first)
        for number, kept in enumerate(others, 1):
            end = len(real) - len(kept) if number == len(others) else real.find(kept, position + 1)
            if end > position:
                yield real[position:end]
                position = end + len(kept)
    elif real != masked:
        yield from leaves(real)
