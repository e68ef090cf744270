"""For the name under the cursor: what it could be, what it means, and where it is defined."""

from __future__ import annotations

import fnmatch
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from natron.data.yamldump import dump
from natron.engine.keywords import REQUISITES
from natron.errors import Position
from natron.fileserver.urls import sls_names
from natron.review.findings import shown_path
from natron.review.guard import Guard, GuardedContext
from natron.review.lsp.checks import State, Survey
from natron.review.lsp.cursor import Spot, declared_ids
from natron.review.lsp.manual import KEYWORDS, Entry, summary
from natron.review.lsp.pillar import PillarKey, Steps
from natron.review.lsp.trees import Root, TreeFile, Trees
from natron.review.subject import Settled

_CATALOGS = {"state": "states", "argument": "states", "function": "modules", "keyword": "modules"}
_OWN_FOLDER = re.compile(r"\{\{-?\s*(tpldir|slspath|tplroot)\s*-?\}\}")
_MOST_LINES = 30


class Choice(NamedTuple):
    label: str
    sort: Literal["Function", "Property", "Keyword", "Reference", "Module", "File", "Field"]
    detail: str = ""
    doc: str = ""
    is_key: bool = False
    """Whether a colon follows it."""


class Names:
    """Answers for one spot in one file. Nothing here renders a template."""

    def __init__(
        self,
        trees: Trees,
        file: TreeFile,
        lines: Sequence[str],
        spot: Spot,
        survey: Survey | None,
        pillar: Mapping[Steps, PillarKey],
    ) -> None:
        self._trees = trees
        self._file = file
        self._lines = lines
        self._spot = spot
        self._survey = survey
        self._pillar = pillar

    def choices(self) -> Iterator[Choice]:
        """Editors narrow these down to what has been typed."""
        spot = self._spot
        match spot.kind:
            case "state" | "function":
                yield from self._functions(_CATALOGS[spot.kind])
            case "argument" | "keyword":
                yield from self._arguments()
            case "target":
                states = self._states()
                for family in () if spot.within else sorted({"sls", *map(_family, states)}):
                    yield Choice(family, "Keyword", is_key=True)
                by_id = {state.id: state for state in reversed(states)}
                yield from (Choice(id, "Reference", f"{each.function} in {each.sls}") for id, each in by_id.items())
            case "sls":
                names, lead = sls_names(self._listing()), self._package()
                if lead is not None:
                    dots = spot.text.removesuffix(spot.text.lstrip("."))
                    names = [dots + name.removeprefix(lead) for name in names if name.startswith(lead)]
                yield from (Choice(name, "Module") for name in names if name not in ("top", self._file.sls))
            case "source" | "import":
                written = re.match(r"(?:\{\{.*?\}\}|\.\.?)(?:/\.\.)*/|/|", spot.text)[0]  # type: ignore[index]
                lead = posixpath.join(self._path(written), "").removeprefix("./").lstrip("/")
                paths = (path for path in self._listing() if path.startswith(lead) and "/." not in f"/{path}")
                yield from (Choice(written + path.removeprefix(lead), "File") for path in paths)
            case "pillar":
                for steps, key in self._pillar.items():
                    if steps[:-1] == spot.within:
                        yield Choice(steps[-1], "Field", doc=_pillar_page(steps, key))

    def meaning(self) -> str | None:
        """In Markdown."""
        spot = self._spot
        match spot.kind:
            case "state" | "function":
                entry = self._entry(_CATALOGS[spot.kind], spot.text)
                return entry and entry.page()
            case "argument" | "keyword":
                if (entry := self._owner()) and spot.text in entry.arguments:
                    return entry.about(spot.text)
                if entry and entry.name == f"{spot.within[0]}.{spot.text}":
                    return entry.page()
                is_keyword = spot.kind == "argument" and spot.text in KEYWORDS
                return f"`{spot.text}`\n\n{KEYWORDS[spot.text]}" if is_keyword else None
            case "pillar":
                key = self._pillar.get(steps := (*spot.within, spot.text))
                return key and _pillar_page(steps, key)
            case "target":
                states = self._targets()[:_MOST_LINES]
                return "\n\n".join(f"{_code(s.function)} {_code(s.name)}, at {_place(s.place)}" for s in states)
        return "\n\n".join(map(_place, self.definitions()[:_MOST_LINES]))

    def definitions(self) -> list[Position]:
        spot = self._spot
        match spot.kind:
            case "target":
                return list(dict.fromkeys(state.place for state in self._targets()))
            case "pillar":
                key = self._pillar.get((*spot.within, spot.text))
                return key.places if key else []
            case "sls":
                name = (self._package() or "") + spot.text.lstrip(".").replace("/", ".")
                stems = (
                    each.replace(".", "/") for each in fnmatch.filter(sls_names(self._listing()), name.rstrip("."))
                )
                files = [self._find(f"{stem}.sls") or self._find(f"{stem}/init.sls") for stem in stems]
            case "source" | "import":
                path = self._path(spot.text).lstrip("/")
                pattern = re.sub(r"\{\{.*?\}\}", "*", path) if "{{" in path else f"{path}/*"
                found = self._find(path)
                files = [found] if found else [*map(self._find, fnmatch.filter(self._listing(), pattern))]
            case _:
                files = []
        return [Position(file) for file in files if file]

    @cached_property
    def _ctx(self) -> GuardedContext:
        subject = self._trees.subjects()[0]
        return GuardedContext(Settled(subject.opts, fileserver=subject.files), Guard())

    def _entry(self, kind: str, name: str) -> Entry | None:
        plugin = self._ctx.catalog.find(kind, name)
        return Entry.of(plugin) if plugin else None

    def _functions(self, kind: str, family: str | None = None) -> Iterator[Choice]:
        for name in self._ctx.catalog.names(kind, family):
            if plugin := self._ctx.catalog.find(kind, name):
                yield Choice(name.partition(".")[2] if family else name, "Function", summary(plugin))

    def _owner(self) -> Entry | None:
        """The function whose argument this is. In the older style, it is a family with the rest among its items."""
        spot = self._spot
        name, kind = spot.within[0], _CATALOGS[spot.kind]
        names = [name] if "." in name else [f"{name}.{each}" for each in (*spot.siblings, spot.text)]
        return next(filter(None, (self._entry(kind, each) for each in names)), None)

    def _arguments(self) -> Iterator[Choice]:
        spot, entry = self._spot, self._owner()
        if entry is None and "." not in spot.within[0]:
            yield from self._functions("states", spot.within[0])
            return
        own, is_key = entry.arguments if entry else {}, bool(spot.kind == "argument" or spot.siblings)
        for name, note in own.items():
            if entry and name not in spot.siblings:
                yield Choice(name, "Property", note, entry.about(name), is_key)
        for name, doc in KEYWORDS.items() if spot.kind == "argument" else ():
            if name not in own and name not in spot.siblings:
                yield Choice(name, "Keyword", "requisite" if name in REQUISITES else "of every state", doc, True)
        if spot.within[0] in ("module.run", "module.wait"):
            yield from self._functions("modules")

    def _states(self) -> list[State]:
        """Those that a requisite of this family can name, the nearest first. The text is newer than the survey."""
        here, sls = self._file.local, self._file.sls or ""
        written = [State(id, id, fun, sls, Position(here, line)) for id, fun, line in declared_ids(self._lines)]
        lines = {(state.id, _family(state)): state.place for state in written}
        runs = sorted(self._survey.runs if self._survey else [], key=lambda run: here not in run.files)
        states: dict[tuple[str, str, str, str], State] = {}
        for state in (state for run in runs for state in run.states):
            place = lines.get((state.id, _family(state))) if state.place.file == here else None
            states.setdefault((*state[:3], state.place.file), state._replace(place=place or state.place))
        known = {state.place for state in states.values()}
        ordered = [*states.values(), *(state for state in written if state.place not in known)]
        ordered.sort(key=lambda state: state.place.file != here)
        return [state for state in ordered if self._spot.within in ((), ("id",), (_family(state),))]

    def _targets(self) -> list[State]:
        text, states = self._spot.text, self._states()
        found = [state for state in states if text in (state.id, state.name)]
        found = found or [each for each in states if fnmatch.filter((each.id, each.name), text)]
        if self._spot.within == ("id",):  # An `extend` is of a state in another file, if there is one.
            found = [each for each in found if each.place.file != self._file.local] or found
        return found

    @property
    def _root(self) -> Root:
        """A `salt://` URL is in the state tree, even in a pillar file."""
        spot, root = self._spot, self._file.root
        saltenv = spot.within[0] if spot.within and spot.kind != "import" else root.saltenv
        return root._replace(saltenv=saltenv, is_pillar=root.is_pillar and spot.kind != "source")

    def _find(self, path: str) -> str | None:
        return self._trees.find(path, self._root)

    def _listing(self) -> list[str]:
        tree = self._trees.tree(is_pillar=self._root.is_pillar)
        return tree.list_files(self._root.saltenv if self._root.saltenv in tree.envs() else self._file.root.saltenv)

    def _package(self) -> str | None:
        """What the leading dots of a relative include stand for."""
        if not (levels := len(self._spot.text) - len(self._spot.text.lstrip("."))):
            return None
        return "".join(f"{folder}." for folder in self._file.path.split("/")[:-levels])

    def _path(self, written: str) -> str:
        """A path from the top of the tree, with the variables that formulas use for their own folder filled in."""
        folder = posixpath.dirname(self._file.path)

        def filled(variable: str) -> str:
            return folder if variable in ("tpldir", "slspath") else folder.partition("/")[0]

        if self._spot.kind == "import" and self._spot.within:
            written = filled(self._spot.within[0]) + written
        elif written.startswith(("./", "../")):
            written = posixpath.join(folder, written)
        return posixpath.normpath(_OWN_FOLDER.sub(lambda found: filled(found[1]), written))


def _family(state: State) -> str:
    return state.function.partition(".")[0]


def _code(text: str) -> str:
    """A user's text as Markdown that shows it as it is."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    text = " ".join(text.split())
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _place(place: Position) -> str:
    return _code(str(place._replace(file=shown_path(place.file))))


def _pillar_page(steps: Steps, key: PillarKey) -> str:
    lines = dump({steps[-1]: key.value}, default_flow_style=False, allow_unicode=True).splitlines()
    text = "\n".join(lines[:_MOST_LINES] + ["# ..."] * (len(lines) > _MOST_LINES))
    fence = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
    whose = f"for {_code(key.minion)}" if key.minion else "for other minions"
    where = f", set at {_place(key.places[0])}" if key.places else ""
    return f"The pillar key {_code(':'.join(steps))} {whose}{where}\n\n{fence}yaml\n{text}\n{fence}"
