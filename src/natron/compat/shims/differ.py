"""`salt.utils.dictdiffer`, and `salt.utils.data.recursive_diff`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Tree = Mapping[Any, Any]


class DictDiffer:
    def __init__(self, current_dict: Tree, past_dict: Tree) -> None:
        self.current_dict, self.past_dict = current_dict, past_dict

    def added(self) -> set[Any]:
        return self.current_dict.keys() - self.past_dict.keys()

    def removed(self) -> set[Any]:
        return self.past_dict.keys() - self.current_dict.keys()

    def changed(self) -> set[Any]:
        return (self.current_dict.keys() & self.past_dict.keys()) - self.unchanged()

    def unchanged(self) -> set[Any]:
        return {key for key, value in self.current_dict.items() if self.past_dict.get(key, object()) == value}


class RecursiveDiffer:
    """Keys are given as dotted paths. With `ignore_missing_keys`, a key that only the past has is no difference."""

    NONE_VALUE = "<_null_>"

    def __init__(
        self, past_dict: Tree, current_dict: Tree, ignore_missing_keys: bool = True, list_dict_matchers: Any = None
    ) -> None:
        if list_dict_matchers:
            raise NotImplementedError("Natron's RecursiveDictDiffer takes no list_dict_matchers")
        self.past_dict, self.current_dict = past_dict, current_dict
        self._ignore_missing = ignore_missing_keys
        self._leaves = list(self._compare(past_dict, current_dict, ()))
        self.diffs = self._nested(lambda old, new: {"old": old, "new": new})
        self.old_values = self._nested(lambda old, new: old)
        self.new_values = self._nested(lambda old, new: new)

    def added(self, separator: str = ".") -> list[str]:
        return self._paths(lambda old, new: old is self.NONE_VALUE, separator)

    def removed(self, separator: str = ".") -> list[str]:
        return self._paths(lambda old, new: new is self.NONE_VALUE, separator)

    def changed(self, separator: str = ".") -> list[str]:
        return self._paths(lambda old, new: old != new and self.NONE_VALUE not in (old, new), separator)

    def unchanged(self, separator: str = ".") -> list[str]:
        return self._paths(lambda old, new: old == new, separator)

    def _compare(self, past: Tree, now: Tree, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any, Any]]:
        for key in now if self._ignore_missing else {**now, **past}:
            old, new = past.get(key, self.NONE_VALUE), now.get(key, self.NONE_VALUE)
            if isinstance(old, Mapping) and isinstance(new, Mapping):
                yield from self._compare(old, new, (*path, key))
            else:
                yield (*path, key), old, new

    def _paths(self, wanted: Any, separator: str) -> list[str]:
        return sorted(separator.join(map(str, path)) for path, old, new in self._leaves if wanted(old, new))

    def _nested(self, shown: Any) -> dict[Any, Any]:
        tree: dict[Any, Any] = {}
        for (*parents, last), old, new in self._leaves:
            if old != new:
                holder = tree
                for key in parents:
                    holder = holder.setdefault(key, {})
                holder[last] = shown(old, new)
        return tree


def deep_diff(old: Tree, new: Tree, ignore: Sequence[Any] | None = None) -> dict[str, Any]:
    sides = {"old": _only_in(old, new, ignore or ()), "new": _only_in(new, old, ignore or ())}
    return {side: tree for side, tree in sides.items() if tree}


def _only_in(ours: Tree, theirs: Tree, ignore: Sequence[Any]) -> dict[Any, Any]:
    differing = {key: value for key, value in ours.items() if key not in ignore and theirs.get(key, object()) != value}
    return {
        key: _only_in(value, theirs[key], ignore)
        if isinstance(value, Mapping) and isinstance(theirs.get(key), Mapping)
        else value
        for key, value in differing.items()
    }


def recursive_diff(
    old: Any, new: Any, ignore_keys: Any = None, ignore_order: bool = False, ignore_missing_keys: bool = False
) -> dict[str, Any]:
    """What is left of each side once all that they share is taken out, or nothing if they are alike."""

    def differing(ours: Any, theirs: Any) -> dict[str, Any]:
        return recursive_diff(ours, theirs, ignore_keys, ignore_order, ignore_missing_keys)

    left: Any
    right: Any
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        left, right = ({key: each[key] for key in each if key not in (ignore_keys or ())} for each in (old, new))
        for key in list(left):
            if key in right and (inner := differing(left[key], right[key])):
                left[key], right[key] = inner["old"], inner["new"]
            elif key in right or ignore_missing_keys:
                del left[key]
                right.pop(key, None)
    elif isinstance(old, set) and isinstance(new, set):
        left, right = old - new, new - old
    elif isinstance(old, list | tuple) and isinstance(new, list | tuple):
        if ignore_order:
            left, right = [], list(new)
            for item in old:
                twin = next((index for index, other in enumerate(right) if not differing(item, other)), None)
                left.append(item) if twin is None else right.pop(twin)
        else:
            pairs = [each for each in map(differing, old, new) if each]
            left = [*(each["old"] for each in pairs), *old[len(new) :]]
            right = [*(each["new"] for each in pairs), *new[len(old) :]]
        left, right = type(old)(left), type(new)(right)
    else:
        return {} if old == new else {"old": old, "new": new}
    return {"old": left, "new": right} if left or right else {}
