"""Filters on lists. Set operations keep the order of their input, so that a rendered file never changes by chance."""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any

from natron.render.filters import FILTERS, jinja_filter

FILTERS.update(
    zip=zip,
    zip_longest=itertools.zip_longest,
    product=itertools.product,
    permutations=itertools.permutations,
    combinations=itertools.combinations,
    combinations_with_replacement=itertools.combinations_with_replacement,
    compress=itertools.compress,
)


class _Members:
    """A set that also takes lists and mappings."""

    def __init__(self, items: Iterable[Any] = ()) -> None:
        self._hashable: set[Any] = set()
        self._others: list[Any] = []
        for item in items:
            self.add(item)

    def add(self, item: Any) -> None:
        try:
            self._hashable.add(item)
        except TypeError:
            self._others.append(item)

    def __contains__(self, item: Any) -> bool:
        try:
            return item in self._hashable
        except TypeError:
            return item in self._others


def _searchable(items: Iterable[Any]) -> Container[Any]:
    """Text is searched as Python's `in` does, so `names | difference('root')` drops that name."""
    return items if isinstance(items, str) else _Members(items)


@jinja_filter("unique")
def unique(values: Iterable[Any]) -> list[Any]:
    """The first of each value."""
    seen, kept = _Members(), []
    for value in values:
        if value not in seen:
            seen.add(value)
            kept.append(value)
    return kept


@jinja_filter("union")
def union(lst1: Iterable[Any], lst2: Iterable[Any]) -> list[Any]:
    """What is in either list."""
    return unique([*lst1, *lst2])


@jinja_filter("intersect")
def intersect(lst1: Iterable[Any], lst2: Iterable[Any]) -> list[Any]:
    """What is in both lists."""
    other = _searchable(lst2)
    return unique(item for item in lst1 if item in other)


@jinja_filter("difference")
def difference(lst1: Iterable[Any], lst2: Iterable[Any]) -> list[Any]:
    """What is only in the first list."""
    other = _searchable(lst2)
    return unique(item for item in lst1 if item not in other)


@jinja_filter("symmetric_difference")
def symmetric_difference(lst1: Iterable[Any], lst2: Iterable[Any]) -> list[Any]:
    """What is in just one of the lists."""
    first, second = list(lst1), list(lst2)
    return difference(first, second) + difference(second, first)


@jinja_filter("compare_lists")
def compare_lists(old: Iterable[Any] | None = None, new: Iterable[Any] | None = None) -> dict[str, list[Any]]:
    """What was added, under `new`, and what was removed, under `old`."""
    before, after = list(old or ()), list(new or ())
    changes = {"new": difference(after, before), "old": difference(before, after)}
    return {side: items for side, items in changes.items() if items}


@jinja_filter("flatten")
def flatten(data: Iterable[Any], levels: int | None = None, preserve_nulls: bool = False) -> list[Any]:
    """One list from nested ones. None, `None` and `null` are dropped unless `preserve_nulls`."""
    flat = []
    for item in data:
        if is_iter(item) and not isinstance(item, Mapping | bytes) and (levels is None or int(levels) > 0):
            flat += flatten(item, None if levels is None else int(levels) - 1, preserve_nulls)
        elif preserve_nulls or item not in (None, "None", "null"):
            flat.append(item)
    return flat


@jinja_filter("min")
def smallest(obj: Iterable[Any], attribute: str | None = None) -> Any:
    """The least item. Unlike Jinja's own filter, this minds case."""
    return min(obj, key=lambda item: item if attribute is None else item[attribute])


@jinja_filter("max")
def largest(obj: Iterable[Any], attribute: str | None = None) -> Any:
    """The greatest item. Unlike Jinja's own filter, this minds case."""
    return max(obj, key=lambda item: item if attribute is None else item[attribute])


@jinja_filter("avg")
def average(lst: Any) -> float:
    """The mean."""
    numbers = list(lst) if is_iter(lst) else [float(lst)]
    return sum(numbers) / len(numbers)


@jinja_filter("sequence")
def as_sequence(data: Any) -> Any:
    """A list, tuple, set or mapping as it is; anything else in a list of one."""
    return data if isinstance(data, list | tuple | set | Mapping) else [data]


@jinja_filter("is_list")
def is_list(value: Any) -> bool:
    """Whether the value is a list."""
    return isinstance(value, list)


@jinja_filter("is_iter")
def is_iter(thing: Any) -> bool:
    """Whether the value can be looped over and is not text."""
    return not isinstance(thing, str) and isinstance(thing, Iterable | Iterator)


@jinja_filter("sorted_ignorecase")
def sorted_ignorecase(to_sort: Iterable[str]) -> list[str]:
    """Sorted without regard to case."""
    return sorted(to_sort, key=str.lower)


@jinja_filter("exactly_n_true")
def exactly_n_true(iterable: Iterable[Any], amount: int = 1) -> bool:
    """Whether just `amount` items are true."""
    return sum(map(bool, iterable)) == amount


@jinja_filter("exactly_one_true")
def exactly_one_true(iterable: Iterable[Any]) -> bool:
    """Whether just one item is true."""
    return exactly_n_true(iterable)
