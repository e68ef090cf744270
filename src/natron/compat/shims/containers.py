"""`salt.utils.odict` and `salt.utils.oset`."""

from __future__ import annotations

from collections import OrderedDict as OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, MutableSet
from typing import Any


class DefaultOrderedDict(OrderedDict[Any, Any]):
    def __init__(self, default_factory: Callable[[], Any] | None = None, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.default_factory = default_factory

    def __missing__(self, key: Any) -> Any:
        if self.default_factory is None:
            raise KeyError(key)
        return self.setdefault(key, self.default_factory())

    def copy(self) -> DefaultOrderedDict:
        return type(self)(self.default_factory, self)


class HashableOrderedDict(OrderedDict[Any, Any]):
    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)


class CaseInsensitiveDict(MutableMapping[Any, Any]):
    """It keeps each key as it was last written."""

    def __init__(self, init: Any = None, **kwargs: Any) -> None:
        self._items: dict[Any, tuple[Any, Any]] = {}
        self.update(init or {}, **kwargs)

    @staticmethod
    def _folded(key: Any) -> Any:
        return key.lower() if isinstance(key, str | bytes) else key

    def __getitem__(self, key: Any) -> Any:
        return self._items[self._folded(key)][1]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._items[self._folded(key)] = key, value

    def __delitem__(self, key: Any) -> None:
        del self._items[self._folded(key)]

    def __iter__(self) -> Iterator[Any]:
        return (key for key, _ in self._items.values())

    def __len__(self) -> int:
        return len(self._items)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mapping) and dict(self.items_lower()) == dict(type(self)(other).items_lower())

    def __repr__(self) -> str:
        return repr(dict(self))

    def items_lower(self) -> Iterator[tuple[Any, Any]]:
        return ((key, value) for key, (_, value) in self._items.items())

    def copy(self) -> CaseInsensitiveDict:
        return type(self)(self)


class OrderedSet(MutableSet[Any]):
    """Two of them are equal only if their order is the same."""

    def __init__(self, iterable: Iterable[Any] | None = None) -> None:
        self._items = dict.fromkeys(iterable or ())

    def __contains__(self, item: object) -> bool:
        return item in self._items

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __reversed__(self) -> Iterator[Any]:
        return reversed(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        return type(self)(list(self)[index]) if isinstance(index, slice) else list(self)[index]

    def __eq__(self, other: object) -> bool:
        if isinstance(other, OrderedSet):
            return list(self) == list(other)
        return isinstance(other, Iterable) and set(self) == set(other)

    def __repr__(self) -> str:
        return f"OrderedSet({list(self) or ''})"

    def add(self, value: Any) -> None:
        self._items[value] = None

    append = add

    def discard(self, value: Any) -> None:
        self._items.pop(value, None)

    def update(self, iterable: Iterable[Any]) -> None:
        self._items |= dict.fromkeys(iterable)

    def index(self, item: Any) -> int:
        return list(self).index(item)

    def copy(self) -> OrderedSet:
        return type(self)(self)
