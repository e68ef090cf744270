"""The differences between what two revisions give one minion."""

from __future__ import annotations

import difflib
import stat
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import permutations, zip_longest
from typing import Any

from natron.data.masks import leaves
from natron.data.secrets import Secrets
from natron.engine.chunk import Chunk
from natron.engine.keywords import REQUISITES
from natron.engine.unmanaged import dropped
from natron.errors import Position
from natron.review.diff.changes import LARGEST_SHOWN, Change, Kind, arguments_diff, text_diff
from natron.review.diff.contents import INLINE, Content, Piece, State
from natron.review.diff.sharing import fingerprint
from natron.review.diff.side import Fault, Highstate, View
from natron.sdk.arguments import as_mode, is_on

_SHAPING_CONTENT = frozenset({"source", "template", "context", "defaults", *INLINE})
_WHOLE_CONTENT = frozenset({"contents", "dataset", "encoded_data"})
_TRIGGERS = ("watch", "watch_any", "onchanges", "onchanges_any", "prereq")
_SHORTEST_PRIVATE = 8
_MOST_PAIRINGS = 64


class Comparer:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._pairing = lru_cache(_MOST_PAIRINGS)(lambda old, new: _Pairing(old, new, secrets))
        self._diffs: dict[tuple[str, str], tuple[str, str]] = {}

    def changes(self, old: View, new: View) -> list[Change]:
        """A fault that both revisions have hides whatever lies behind it, so is noted as a gap of `new`."""
        pillar = list(_pillar_changes(old.pillar.data.values, new.pillar.data.values, self._secrets))
        is_sure = not new.gaps  # Otherwise a stand-in may be to blame for a fault, and the states may well run.
        changes: list[Change] = []
        for faults in ((old.pillar.faults, new.pillar.faults), (old.faults, new.faults)):
            changes += _fault_changes(*faults, new)
            if is_sure and any(change.action == "new" for change in changes):
                return changes  # No state would run.
        pairing = self._pairing(old.highstate, new.highstate)
        # Each revision's templates may have changed the data in their own way.
        is_data_new = old.inputs.is_altered or new.inputs.is_altered
        is_data_new |= old.pillar is not new.pillar and old.pillar.data.fingerprint() != new.pillar.data.fingerprint()
        touched: set[Chunk] = set()
        rewritten: set[Chunk] = set()
        for before, after in pairing.rendered if is_data_new else pairing.suspects:
            for change, state in self._content_changes(before, after, old, new):
                changes.append(_discreet(change, state.low, old, new))
                rewritten.add(state.chunk)
                touched.update([state.chunk] if change.kind != "error" else ())
        for change, chunk, without_content in pairing.state_changes:
            if shown := without_content if chunk in rewritten else change:
                changes.append(_discreet(shown, chunk.low, old, new) if chunk else shown)
        changes += pairing.reactions(frozenset(touched))
        return [*pillar, *changes, *pairing.moves, *pairing.left_behind]

    def _content_changes(
        self, before: list[Piece], after: list[Piece], old: View, new: View
    ) -> Iterator[tuple[Change, State]]:
        """Where several states write one file, the last of each revision are compared, and so on backwards."""
        for was, piece in zip_longest(reversed(before), reversed(after)):
            if piece is None:
                if not was.is_file and (state := self._pairing(old.highstate, new.highstate).successor(was.state)):
                    yield _about(state, "source", "remove", was.name), state
                continue
            had, has = old.content(was) if was else Content(), new.content(piece)
            if had.error or has.error:
                faults = (
                    [view.side.fault(content.error, each.state.saltenv)] if content.error else []
                    for view, content, each in ((old, had, was), (new, has, piece))
                )
                for change in _fault_changes(next(faults), next(faults), new):
                    yield _about(piece.state, "error", change.action, change.name, change.detail), piece.state
            if not has.error and (had.digest, had.mode) != (has.digest, has.mode):
                yield self._content_change(was, had, piece, has), piece.state

    def _content_change(self, was: Piece | None, had: Content, piece: Piece, has: Content) -> Change:
        lows = [each.state.low for each in (was, piece) if each]
        if (key := (had.digest, has.digest)) not in self._diffs:
            self._diffs[key] = self._diff(had.read(), has.read())
        diff, note = self._diffs[key]
        if any(map(_hides_changes, lows)):
            diff, note = "", "its state hides the changes"
        elif any("contents_pillar" in low for low in lows):
            diff, note = "", "content from contents_pillar is not shown"
        for each in filter(None, (was, piece)):
            each.state.tell_secrets(self._secrets)
        notes = [note] if note else []
        if was and has.mode not in (None, had.mode):
            notes.append(f"its mode becomes {has.mode:04o}")
        if not is_on(piece.state.low.get("replace", True)):
            notes.append("only where the file is missing")
        kind: Kind = "file" if piece.is_file else "source"
        return _about(piece.state, kind, "change" if was else "add", piece.name, "; ".join(notes), diff)

    def _diff(self, old: bytes, new: bytes) -> tuple[str, str]:
        """The diff, or why there is none."""
        if b"\0" in old or b"\0" in new or max(len(old), len(new)) > LARGEST_SHOWN:
            return "", f"binary or large: {len(old)} bytes become {len(new)}"
        texts = [data.decode(errors="backslashreplace") for data in (old, new)]
        self._secrets.learn([text for text in texts if "PRIVATE KEY" in text])  # A hunk may lack the key's first line.
        return text_diff(*texts), ""


class _Pairing:
    """What follows from two highstates alone, and so holds for every minion that has them."""

    def __init__(self, old: Highstate, new: Highstate, secrets: Secrets) -> None:
        self._old, self._new, self._secrets = old, new, secrets
        counts = Counter(_names(old.states)) | Counter(_names(new.states))
        self._before, self._after = (_by_identity(each.states, counts) for each in (old, new))
        self._keys = {state: key for states in (self._before, self._after) for key, state in states.items()}
        pieces: dict[Hashable, tuple[list[Piece], list[Piece]]] = {}
        for number, highstate in enumerate((old, new)):
            for piece in highstate.pieces:
                place = piece.name if piece.is_file else (self._keys[piece.state], piece.name)
                pieces.setdefault(place, ([], []))[number].append(piece)
        self._pieces = list(pieces.values())
        self.suspects = [pair for pair in self._pieces if _may_differ(*pair)]
        """The pieces at each place where the content may differ, though the pillar does not."""
        self._written = {piece.state for piece in new.pieces if piece.is_file}
        self._reactions: dict[frozenset[Chunk], list[Change]] = {}
        self._acting: set[Chunk] = set()
        self.state_changes = list(self._state_changes())

    @cached_property
    def rendered(self) -> list[tuple[list[Piece], list[Piece]]]:
        """The pieces at each place where the content may differ if the pillar does."""
        return [pair for pair in self._pieces if not all(each.fixed for each in pair[1]) or _may_differ(*pair)]

    def successor(self, state: State) -> State | None:
        return self._after.get(self._keys[state])

    def _state_changes(self) -> Iterator[tuple[Change, Chunk | None, Change | None]]:
        """Each change, its new state, and what is left to say of it where the diff of its file is shown."""
        for key, state in self._after.items():
            was = self._before.get(key)
            if was is state or (was and was.is_like(state)):
                continue
            for each in filter(None, (was, state)):
                each.tell_secrets(self._secrets)
            before, after = was.arguments if was else {"name": state.low["__id__"]}, state.arguments
            differing = {key for key in before | after if fingerprint(before.get(key)) != fingerprint(after.get(key))}
            differing |= before.keys() ^ after.keys()
            differing -= {"__env__"} if not was else set()
            is_other = bool(was and was.function != state.function)
            if not was or is_other or differing - REQUISITES - (_SHAPING_CONTENT if state in self._written else set()):
                self._acting.add(state.chunk)
            if change := self._state_change(was, state, differing):
                yield change, state.chunk, self._state_change(was, state, differing - _WHOLE_CONTENT)
        for key, state in self._before.items():
            if key not in self._after:
                state.tell_secrets(self._secrets)
                yield _about(state, "state", "remove"), None, None

    def _state_change(self, was: State | None, state: State, keys: set[Any]) -> Change | None:
        before, after = (
            {k: v for k, v in each.arguments.items() if k in keys} if each else {} for each in (was, state)
        )
        diff, notes = arguments_diff(before, after), []
        if was and was.function != state.function:
            notes.append(f"it was {was.function}")
        if diff and any(_hides_changes(each.low) for each in (was, state) if each):
            diff = ""
            notes.append(f"its state hides the changes to {', '.join(sorted(map(str, keys)))}")
        if was and not (diff or notes):
            return None
        return _about(state, "state", "change" if was else "add", detail="; ".join(notes), diff=diff)

    @cached_property
    def moves(self) -> list[Change]:
        """The fewest states whose moving explains the new order."""
        before = [key for key in self._before if key in self._after]
        after = [key for key in self._after if key in self._before]
        if before == after:
            return []
        blocks = difflib.SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
        stays = {index for _, start, size in blocks for index in range(start, start + size)}
        states = [self._after[key] for key in after]
        return [
            _about(state, "order", "move", detail=f"after {states[index - 1].low['__id__']}" if index else "first")
            for index, state in enumerate(states)
            if index not in stays
        ]

    @cached_property
    def left_behind(self) -> list[Change]:
        kept = {state for state in self._old.states if (now := self.successor(state)) and now.is_like(state)}
        # A state that is as it was may still have lost a file of its folder.
        kept -= {piece.state for before, after in self.suspects for piece in before if not after}
        before = self._old.managed(state for state in self._old.states if state not in kept)
        if not before:
            return []
        return [
            _about(State(Chunk(dict(deleter.low))), "file", "remove", each.resource.name)
            if deleter
            else _about(State(Chunk(dict(each.low))), "unmanaged", "leave", each.resource.name, each.resource.kind)
            for each, deleter in dropped(before, self._new.managed(self._new.states))
        ]

    def reactions(self, touched: frozenset[Chunk]) -> list[Change]:
        """The states that these, and those whose arguments changed, would set off."""
        if touched not in self._reactions:
            emptied = {change.state for change in self.left_behind if change.kind == "file"}
            changed = {*touched, *self._acting}
            changed |= {state.chunk for state in self._new.states if state.low["__id__"] in emptied}
            self._reactions[touched] = list(_reactions(self._new.states, changed))
        return self._reactions[touched]


def _reactions(states: list[State], changed: set[Chunk]) -> Iterator[Change]:
    waiting = {state: causes for state in states if changed and (causes := _triggers(state.chunk))}
    while due := [state for state, causes in waiting.items() if not changed.isdisjoint(causes)]:
        changed.update(state.chunk for state in due)
        for state in due:
            del waiting[state]
            restarts = state.function == "service.running" and any(map(state.low.get, ("watch", "watch_any", "listen")))
            action = ("reload" if is_on(state.low.get("reload")) else "restart") if restarts else "run"
            yield _about(state, "reaction", action)


def _triggers(chunk: Chunk) -> list[Chunk]:
    kinds = (kind for kind in _TRIGGERS if chunk.reacts or not kind.startswith("watch"))
    return [*chunk.listens, *(target for kind in kinds for target in chunk.needs.get(kind, ()))]


def _names(states: list[State]) -> Iterator[tuple[str, str]]:
    return ((state.low["state"], state.low["__id__"]) for state in states)


def _by_identity(states: list[State], counts: Counter[tuple[str, str]]) -> dict[Hashable, State]:
    """A state is known by its module and ID, and by its name only if the ID has several."""
    seen: Counter[Hashable] = Counter()
    found: dict[Hashable, State] = {}
    for state, key in zip(states, _names(states), strict=True):
        named = key, str(state.low["name"]) if counts[key] > 1 else ""
        seen[named] += 1
        found[named, seen[named]] = state
    return found


def _may_differ(before: list[Piece], after: list[Piece]) -> bool:
    if any(piece.must_render for piece in after) or len(before) != len(after):
        return True
    return any(old is not new and not old.is_like(new) for old, new in zip(before, after, strict=True))


def _hides_changes(low: dict[str, Any]) -> bool:
    return is_on(low.get("no_log")) or not all(is_on(low.get(key, True)) for key in ("show_changes", "show_diff"))


def _discreet(change: Change, low: dict[str, Any], *views: View) -> Change:
    """In a file that not everyone may read, any longer text of the pillar is taken for a secret."""
    try:
        if not change.diff or low["state"] != "file" or as_mode(low.get("file_mode", low.get("mode"))) & stat.S_IROTH:
            return change
    except ValueError:
        return change
    lines = (line.strip() for view in views for text in leaves(view.pillar.data.values) for line in text.splitlines())
    secrets = Secrets(line for line in lines if len(line) >= _SHORTEST_PRIVATE and line[:3] in change.diff)
    return change._replace(diff=secrets.search.masked(change.diff))


def _about(state: State, kind: Kind, action: str, name: str = "", detail: str = "", diff: str = "") -> Change:
    low = state.low
    name = name or str(low["__id__" if is_on(low.get("no_log")) else "name"])
    return Change(kind, action, name, low["__id__"], state.function, str(low["__sls__"]), detail, diff)


def _fault_changes(before: Iterable[Fault], after: Iterable[Fault], new: View) -> Iterator[Change]:
    had, has = ({fault.identity: fault for fault in faults} for faults in (before, after))
    for identity, fault in (had | has).items():
        if identity in had and identity in has:
            new.inputs.note_gap(fault.as_gap())
        else:
            place = str(Position(fault.file, fault.line)) if fault.file else ""
            yield Change("error", "new" if identity in has else "gone", place, detail=fault.message)


def _pillar_changes(old: Any, new: Any, secrets: Secrets, path: str = "") -> Iterator[Change]:
    """Only the keys are named, since any value may be a secret. One that replaces a secret, or the reverse, is one."""
    if old is new or fingerprint(old) == fingerprint(new):
        return
    if not (isinstance(old, dict) and isinstance(new, dict)):
        for one, other in permutations(({*leaves(old)}, {*leaves(new)})):
            if any(map(secrets.search.spans, one - other)):
                secrets.add(*other - one)
        yield Change("pillar", "change", path)
        return
    lead = f"{path}:" if path else ""
    for key in old | new:
        if key in old and key in new:
            yield from _pillar_changes(old[key], new[key], secrets, f"{lead}{key}")
        else:
            yield Change("pillar", "add" if key in new else "remove", f"{lead}{key}")
