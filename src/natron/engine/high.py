"""Salt's high data: checked declarations by ID, with their `extend` and `exclude` statements."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from natron.engine.chunk import Astray, Origin, Source
from natron.engine.keywords import DIRECT, REQUISITES
from natron.errors import Code, NatronError, did_you_mean

FIRST_AUTO_ORDER = 10000
_SHAPE = "A state reads  ID: {module.function: [{argument: value}]}"


class Declaration(NamedTuple):
    """One state module under one ID. `arguments` holds mappings, and the function's name as a string."""

    arguments: list[Any]
    origins: tuple[Origin, ...]


class Block(NamedTuple):
    """Everything under one ID. `labels` are `__sls__`, `__env__` and their kin.

    `file_number` counts files as they are opened, so a file comes before its includes. Salt lists blocks and applies
    extends in that order, though it numbers the included states first.
    """

    id: str
    declarations: dict[str, Declaration]
    labels: dict[str, Any]
    source: Source
    file_number: int

    def as_data(self) -> dict[str, Any]:
        return {**{module: each.arguments for module, each in self.declarations.items()}, **self.labels}


class High:
    """Gathers files. What is wrong goes to `faults` and is left out, so that one pass finds every fault."""

    def __init__(self, faults: list[NatronError], auto_order: bool = True) -> None:
        self.faults = faults
        self.blocks: dict[str, Block] = {}
        self.extends: list[Block] = []
        self.excludes: list[dict[str, Any]] = []
        self.sls_names: dict[str, str] = {}
        """Each name that an SLS was asked for by, with the name that its states carry."""
        self._next_order = FIRST_AUTO_ORDER if auto_order else None

    def add(self, data: dict[Any, Any], source: Source, labels: dict[str, Any], file_number: int = 0) -> None:
        """Take in the declarations of one file. Its includes are the caller's to add first."""
        for key, body in data.items():
            if key in ("extend", "__extend__"):
                self._add_extends(body, source, labels, key, file_number)
            elif key in ("exclude", "__exclude__"):
                self.exclude(body, source, key)
            elif key == "include" or (isinstance(key, str) and key.startswith("__")):
                continue
            elif block := self._block((key,), body, source, labels, file_number):
                self._add_block(block)

    def exclude(self, entries: Any, source: Source, *keys: Any) -> None:
        hint = "Write '- sls: name' or '- id: name'"
        if not isinstance(entries, list):
            self.faults.append(source.misshapen("'exclude' is not formed as a list", *keys, hint=hint))
            return
        for index, entry in enumerate(entries):
            if isinstance(entry, str):
                self.excludes.append({"sls": entry})
            elif isinstance(entry, dict) and len(entry) == 1 and entry.keys() <= {"sls", "id"}:
                self.excludes.append(entry)
            else:
                self.faults.append(source.fault("This exclude is malformed", *keys, index, hint=hint))

    def listed(self) -> list[Block]:
        return _by_file(self.blocks.values())

    def as_data(self) -> dict[str, Any]:
        """What `state.show_sls` gives."""
        data: dict[str, Any] = {block.id: block.as_data() for block in self.listed()}
        if self.extends:
            data["__extend__"] = [{block.id: block.as_data()} for block in _by_file(self.extends)]
        if self.excludes:
            data["__exclude__"] = self.excludes
        return data

    def extended(self, is_excluded: Callable[[object], bool] = lambda sls: False) -> dict[str, Block]:
        """The blocks with every `extend` applied, but for those written in an SLS that is excluded."""
        blocks = {block.id: block for block in self.listed()}
        by_name = self._by_name() if self.extends else {}
        touched: dict[tuple[str, str], Block] = {}
        for extend in _by_file(each for each in self.extends if not is_excluded(each.labels.get("__sls__"))):
            for module, addition in extend.declarations.items():
                ids = [extend.id] if extend.id in blocks else by_name.get((module, extend.id), [])
                if len(ids) != 1:
                    why = "several states have that name" if ids else "it is not part of the high state"
                    slip = did_you_mean(extend.id, blocks)
                    hint = slip or "Include the SLS that declares it, and use its ID"
                    message = f"Cannot extend ID '{extend.id}': {why}"
                    code: Code = "misspelt-id" if slip else "dangling"
                    self.faults.append(extend.source.fault(message, "extend", extend.id, hint=hint, code=code))
                    continue
                block = blocks[ids[0]]
                base = block.declarations.get(module, Declaration([], ()))
                merged = Declaration(_overlay(base.arguments, addition.arguments), base.origins + addition.origins)
                blocks[block.id] = block._replace(declarations=block.declarations | {module: merged})
                touched[block.id, module] = extend
        for (state_id, module), extend in touched.items():
            if not any(isinstance(item, str) for item in blocks[state_id].declarations[module].arguments):
                message = f"Cannot extend ID '{extend.id}': it has no {module} state, and no function is declared"
                own = " or ".join(self.blocks[state_id].declarations) or "own"
                hint = f"Extend its {own} state, or write {module}.FUNCTION"
                self.faults.append(
                    extend.source.fault(message, "extend", extend.id, module, hint=hint, code="dangling")
                )
        return blocks

    def _by_name(self) -> dict[tuple[str, str], list[str]]:
        index: dict[tuple[str, str], list[str]] = {}
        for block in self.blocks.values():
            for module, declaration in block.declarations.items():
                for item in declaration.arguments:
                    if isinstance(item, dict) and isinstance(item.get("name"), str):
                        index.setdefault((module, item["name"]), []).append(block.id)
        return index

    def _add_block(self, block: Block) -> None:
        if first := self.blocks.get(block.id):
            message = (
                f"Detected conflicting IDs, SLS IDs need to be globally unique. The conflicting ID is '{block.id}' "
                f"and is found in SLS '{_sls_of(first)}' ({first.source.position(block.id)}) and SLS '{_sls_of(block)}'"
            )
            hint = "Rename one and give it a 'name', or change the first with 'extend'"
            self.faults.append(block.source.fault(message, block.id, hint=hint))
            return
        self.blocks[block.id] = block
        for arguments, _ in block.declarations.values():
            if self._next_order and not any(isinstance(item, dict) and "order" in item for item in arguments):
                arguments.append({"order": self._next_order})
                self._next_order += 1

    def _add_extends(self, body: Any, source: Source, labels: dict[str, Any], key: str, file_number: int) -> None:
        for group in body if key == "__extend__" and isinstance(body, list) else [body]:
            if not isinstance(group, dict):
                self.faults.append(source.misshapen("'extend' is not a dictionary of IDs", key, hint=_SHAPE))
                continue
            for state_id, inner in group.items():
                if block := self._block((key, state_id), inner, source, labels, file_number):
                    self.extends.append(block)

    def _block(
        self, keys: tuple[Any, ...], body: Any, source: Source, labels: dict[str, Any], file_number: int
    ) -> Block | None:
        state_id = keys[-1]
        if not isinstance(state_id, str):
            message = f"ID '{state_id}' is not formed as a string, but is type {type(state_id).__name__}"
            self.faults.append(source.fault(message, *keys, hint="Put it in quotes"))
            return None
        if isinstance(body, str) and "." in body:
            body = {body: []}
        if not isinstance(body, dict):
            self.faults.append(source.misshapen(f"ID '{state_id}' is not a dictionary", *keys, hint=_SHAPE))
            return None
        declarations: dict[str, Declaration] = {}
        beside = {key: written for key, written in body.items() if key in REQUISITES}
        # Trees have come to rely on Salt's order, in which `module: [function]` goes before `module.function`.
        for key, written in sorted(body.items(), key=lambda item: "." in str(item[0])):
            if key in beside and len(beside) < len(body):
                continue
            module, _, function = str(key).partition(".")
            if module.startswith("__"):
                labels = labels | {module: written}
                continue
            try:
                if module in declarations:
                    message = f"ID '{state_id}' contains multiple state declarations of the same type, '{module}'"
                    raise source.fault(message, *keys, key, hint="Move one of them under an ID of its own")
                origin = Origin(source, (*keys, key), written)
                declarations[module] = Declaration(_checked(origin, function), (origin,))
            except NatronError as fault:
                self.faults.append(fault)
        for key, written in beside.items():  # Indented one step too little, it still means what it says.
            addition = [{key: Astray(written if isinstance(written, list) else [written])}]
            for module, (arguments, origins) in declarations.items():
                declarations[module] = Declaration(_overlay(arguments, addition), origins)
        return Block(state_id, declarations, labels, source, file_number)


def _by_file(blocks: Iterable[Block]) -> list[Block]:
    return sorted(blocks, key=lambda block: block.file_number)


def _sls_of(block: Block) -> str:
    return f"{block.labels.get('__env__')}:{block.labels.get('__sls__')}"


def _checked(origin: Origin, function: str) -> list[Any]:
    """A declaration's arguments, with its function among them."""
    source, keys, written = origin
    subject = keys[-2]
    if not isinstance(written, list):
        hint = "Remove the colon after the function" if written is None else "Start each argument with '- '"
        raise source.misshapen(f"State '{subject}' is not formed as a list", *keys, hint=hint)
    functions = [function] if function else []
    for index, item in enumerate(written):
        if isinstance(item, dict):
            for key, value in item.items():
                if key in REQUISITES and not isinstance(value, list if key in DIRECT else list | dict | None):
                    message = f"The {key} statement in state '{subject}' needs to be formed as a list"
                    raise source.fault(message, *keys, index, hint=f"List states below it: {key}: [{{pkg: name}}]")
        elif isinstance(item, str):
            functions.append(item)
            if len(functions) > 1 or " " in item.strip():
                message = f"Too many functions declared in state '{subject}': '{item}' is not an argument"
                raise source.fault(message, *keys, index, hint="Write '- argument: value', with a colon and a space")
    if not functions and len(keys) == 2:
        raise source.fault(f"No function declared in state '{subject}'", *keys, hint=_SHAPE)
    return [*written, function] if function else list(written)


def _overlay(base: list[Any], addition: list[Any]) -> list[Any]:
    """Requisites add up; the function and any other argument are replaced."""
    function = [item for item in (*base, *addition) if isinstance(item, str)][-1:]
    values = {key: value for item in base if isinstance(item, dict) for key, value in item.items()}
    for item in addition:
        for key, value in item.items() if isinstance(item, dict) else ():
            values[key] = [*values[key], *value] if key in DIRECT and key in values else value
            if key == "name":
                values.pop("names", None)
    return [*({key: value} for key, value in values.items()), *function]
