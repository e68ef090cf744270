"""Turns declarations into chunks: one for each name, with a numeric order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from natron.engine.chunk import Chunk, Low
from natron.engine.high import Block, Declaration
from natron.engine.keywords import REQUISITES
from natron.errors import NatronError

_NUMBERS = (int, float)
_LAST = 1_000_000
_NAMES_PER_STEP = 10_000


def lower(blocks: Iterable[Block], faults: list[NatronError]) -> list[Chunk]:
    declared = [
        chunk
        for block in blocks
        for module, declaration in block.declarations.items()
        if (chunk := _declared(block, module, declaration))
    ]
    orders = (chunk.low.get("order") for chunk in declared)
    unordered = max((order for order in orders if isinstance(order, _NUMBERS) and order > 0), default=0) + 100
    chunks = []
    for chunk in declared:
        _place(chunk, unordered)
        if "names" not in chunk.low:
            chunks.append(chunk)
            continue
        try:
            chunks += _each_name(chunk, unordered)
        except NatronError as fault:
            faults.append(fault)
    return chunks


def _declared(block: Block, module: str, declaration: Declaration) -> Chunk | None:
    low: Low = {"state": module, "name": block.id, **block.labels, "__id__": block.id}
    function, warnings = None, []
    for item in declaration.arguments:
        if isinstance(item, str):
            function = item
        elif isinstance(item, dict):
            for key, value in item.items():
                if key == "name" and not isinstance(value, str):
                    if value is not None:
                        warnings.append("'name' is not text, so the ID is used instead. Put it in quotes.")
                elif key != "state":
                    if key in REQUISITES and low.get(key):
                        warnings.append(f"'{key}' is given twice and only the last counts. Join the two lists.")
                    low[key] = value
    if function is None:
        return None
    if not isinstance(order := low.get("order"), _NUMBERS) and order not in (None, "first", "last"):
        warnings.append(f"'order' must be a number, first or last, so {order!r} is ignored.")
    low["fun"] = function
    chunk = Chunk(low, declaration.origins)
    chunk.warnings = tuple(warnings)
    return chunk


def _place(chunk: Chunk, unordered: float) -> None:
    """A negative order counts back from the end, though as in Salt it draws requisites to the very start."""
    order = chunk.low.get("order")
    if not isinstance(order, _NUMBERS):
        order = 0 if order == "first" else unordered + _LAST if order == "last" else unordered
    chunk.pull = order
    chunk.low["order"] = order if order >= 0 else unordered + _LAST + order


def _each_name(template: Chunk, unordered: float) -> Iterator[Chunk]:
    shared = template.low | {"order": template.pull}
    names = shared.pop("names")
    if not isinstance(names, list | tuple | dict):
        message = f"The 'names' of state '{shared['__id__']}' needs to be formed as a list"
        raise template.fault(message, "names", hint="Use 'name' for a single one")
    if not names:
        del template.low["names"]
        yield template
    seen = set()
    for index, entry in enumerate(names):
        name, own = next(iter(entry.items())) if isinstance(entry, dict) and entry else (entry, None)
        own = [own] if isinstance(own, dict) else own or []
        if (
            not isinstance(name, str | int | float)
            or not isinstance(own, list)
            or not all(isinstance(item, dict) for item in own)
        ):
            hint = "Write '- name', or '- name:' with a list of arguments below it"
            raise template.fault("This entry of 'names' is malformed", "names", index, hint=hint)
        if (identity := (name, repr(own) if own else "")) in seen:
            continue
        seen.add(identity)
        low: Low = shared | {"name": name}
        for item in own:
            low.update(item)
        low.update(state=shared["state"], fun=shared["fun"])
        chunk = Chunk(low, template.origins)
        _place(chunk, unordered)
        low["order"] += len(seen) / max(_NAMES_PER_STEP, len(names) + 1)
        chunk.warnings = template.warnings
        yield chunk
