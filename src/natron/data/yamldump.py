"""The YAML writer. It is apart from `yamlio` so that reading alone does not build it."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import ItemsView, KeysView, Mapping, Set, ValuesView
from typing import Any

import yaml

from natron.data.ordered import Ordered

_SafeDumper: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


class _Dumper(_SafeDumper):  # type: ignore[misc]
    def represent_other(self, data: Any) -> Any:
        if isinstance(data, Ordered | OrderedDict) and self.keeps_order:
            return self.represent_dict(data.items())
        if isinstance(data, Mapping):
            return self.represent_dict(dict(data))
        if isinstance(data, str):
            return self.represent_str(str.__str__(data))
        if isinstance(data, list | tuple | range | KeysView | ValuesView | ItemsView):
            return self.represent_list(list(data))
        if isinstance(data, Set):
            return self.represent_set(data)
        if isinstance(data, int):
            return self.represent_int(int(data))
        # An undefined template variable raises its own error here.
        return self.represent_str(str(data))

    keeps_order = True


class _SortingDumper(_Dumper):
    keeps_order = False


_Dumper.add_representer(None, _Dumper.represent_other)


def dump(data: Any, *, keep_order: bool = True, **options: Any) -> str:
    """YAML text. With `keep_order`, the keys of ordered mappings are not sorted."""
    text: str = yaml.dump(data, Dumper=_Dumper if keep_order else _SortingDumper, **options)
    # Only the pure-Python emitter ends a lone scalar with a document marker.
    return (
        text.removesuffix("...\n")
        if text.count("\n") == 2 and not options.get("explicit_end") and text.endswith("\n...\n")
        else text
    )
