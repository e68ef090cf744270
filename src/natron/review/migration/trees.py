"""Goes through the files of a site's trees: first as text, and then as this machine renders them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial

from natron.data.published import extension_with
from natron.engine.chunk import Chunk
from natron.errors import Code as ErrorCode
from natron.errors import NatronError, Position
from natron.fileserver.roots import pillar_tree
from natron.output.phrases import some_of
from natron.pillar.compiler import compile_pillar
from natron.pillar.scope import PillarScope
from natron.ports import FileClient
from natron.render.pipeline import split_shebang
from natron.review.check import check
from natron.review.findings import Finding, shown_file, shown_path
from natron.review.migration import texts
from natron.review.migration.calls import Call, mako_calls, template_calls
from natron.review.migration.declarations import Declared, Entry, declarations, entries, has_data
from natron.review.migration.judge import Judge
from natron.review.migration.modules import Code
from natron.review.migration.settings import IN_A_PILLAR, check_plugins
from natron.review.migration.verdict import Migration
from natron.review.review import Review, is_known
from natron.review.subject import Subject

_GUARD = "Guard it with {% if 'natronversion' not in grains %}, or point it at Natron"
_DOCUMENTS = (".md", ".rst", ".adoc")
_MACROS = (".jinja", ".jinja2", ".j2")
_PYTHON = ("py", "pyobjects")
_REACTIONS = {"local": "modules", "cmd": "modules", "caller": "modules", "runner": "runners"}
_NATRONS_OWN: tuple[ErrorCode, ...] = ("renderer", "unknown-renderer", "unknown-function")
"""Faults of rendering that neither the data nor Salt shares."""
_FOR_WANT_OF_DATA: tuple[ErrorCode, ...] = (
    *("undefined-variable", "undefined-member", "undefined-pillar", "missing-file", "missing-sls"),
    *("missing-pillar-sls", "dangling", "misspelt-id"),
)


class Trees:
    def __init__(self, judge: Judge, report: Migration) -> None:
        self._judge = judge
        self._ctx = judge.ctx
        self._report = report
        self._not_states: set[str] = set()
        self._is_highstate = True
        """Whether the states in hand are those that the top file gives this machine. They are inspected first."""
        self._about_salt: set[Position] = set()
        """Every line of each block that has been reported for its use of Salt."""

    def read(self, tree: FileClient, *, holds_states: bool) -> None:
        pillars = tuple(f"{root}/" for roots in self._ctx.opts.pillar_roots.values() for root in roots)
        roots = tuple(f"{root}/" for roots in self._ctx.opts.file_roots.values() for root in roots)
        inner = tuple(each for each in pillars if not any(root.startswith(each) for root in roots))
        for saltenv in tree.envs():
            for name in tree.list_files(saltenv):
                path = tree.local_path(name, saltenv)
                if not path or name.endswith(_DOCUMENTS) or any(part[0] == "." for part in name.split("/")):
                    continue
                file = shown_file(self._ctx, name, saltenv) if holds_states else shown_path(path)
                if holds_states and (path.startswith(inner) or (name[0] == "_" and name.endswith(".py"))):
                    self._not_states.add(file)
                    continue
                self._report.files.add(file)
                text = texts.read(path)
                has_states = self._read_file(file, path, name, text, saltenv if holds_states else None)
                if holds_states and not has_states:
                    self._not_states.add(file)
                self._report.has_sls |= holds_states and name.endswith(".sls")
                if os.path.basename(name) != "top.sls":
                    self._find_salt(file, text, has_states)

    def _read_file(self, file: str, path: str, name: str, text: str, saltenv: str | None) -> bool:
        """Judge one file, and say whether it holds states. One of a pillar has no `saltenv`."""
        judge, stages = self._judge, ["jinja"]
        if name.endswith(".sls"):
            shebang = split_shebang(text)[0]
            stages = judge.renderers(shebang or self._ctx.opts.renderer or "jinja|yaml", Position(file, 1))
        if stages and stages[0] in _PYTHON:
            Code(judge, file, text, stages[0] if saltenv else "pillar", os.path.dirname(path)).check()
            return saltenv is not None
        for call in mako_calls(text) if "mako" in stages else template_calls(text) if stages != ["yaml"] else ():
            judge.call(call, file)
        is_yaml = name.endswith(_MACROS) or (name.endswith(".sls") and os.path.basename(name) != "top.sls")
        # What a renderer of the user's own is given need not be states.
        if not is_yaml or not stages or any(self._ctx.custom.find("renderers", f"{each}.render") for each in stages):
            return False
        tops = entries(texts.without_comments(text), name)
        if saltenv is None:
            for top in (each for each in tops if each.parts[0] in IN_A_PILLAR):
                check_plugins(judge, "minion", top.parts[0], top.value, Position(file, top.line))
            return False
        if "mako" in stages and any(each.function.count(".") > 1 for each in declarations(tops)):
            judge.flag(
                "render-error", "error", "A reactor file cannot use Mako", Position(file, 1), "Write it in Jinja"
            )
        return self._read_states(file, name, saltenv, tops)

    def _read_states(self, file: str, name: str, saltenv: str, tops: list[Entry]) -> bool:
        found = list(declarations(tops))
        if not any(self._is_state(each) for each in found):
            is_pillar = any(part.startswith("pillar") for part in name.split("/"))
            if not name.endswith(".sls") or is_pillar or has_data(tops):
                return False
            if found and all(each.is_short for each in found):
                return False
        for each in found:
            family, _, rest = each.function.partition(".")
            if "." not in rest:
                low = {"name": each.id, **each.arguments, "state": family, "fun": rest, "__id__": each.id}
                self._judge.state(Chunk(low | {"__env__": saltenv}), partial(_locate, file, each))
            elif family in _REACTIONS:
                self._judge.call(Call(each.line, _REACTIONS[family], rest), file)
        return True

    def _is_state(self, declared: Declared) -> bool:
        """Whether that name is a state's beyond doubt."""
        return self._judge.has("states", declared.function) or bool(extension_with("states", declared.function))

    def _find_salt(self, file: str, text: str, has_states: bool) -> None:
        text = texts.without_comments(text)
        for block in texts.blocks(text) if file.endswith(".sls") else [texts.Block(1, text.split("\n"))]:
            if mention := texts.salt_mention(block):
                self._about_salt.update(Position(file, number) for number, _ in block.numbered())
                message = f"This {'state' if has_states else 'file'} manages or calls Salt itself: {mention[1]}"
                self._judge.flag("uses-salt", "warning", message, Position(file, mention[0]), _GUARD)

    def render(self, subject: Subject) -> None:
        """Judge the names and arguments that only a template puts together."""
        findings = [finding for finding, _ in check([subject], also=self._inspect).entries()]
        sure = {(each.file, each.line): each for each in findings if each.level == "error"}
        for place in self._pillar_faults():
            if place in sure and place not in self._judge.places:
                self._report.add([sure[place]])
        failed = {each.file for each in findings if each.file and each.rule == "render-error"}
        if unrendered := sorted(failed - self._not_states):
            message = f"These do not render on this machine, and were read only as text: {some_of(unrendered)}"
            self._judge.flag("not-run", "note", message, None, "natron check --grains FILE says why")
        for name, saltenv in sorted(self._judge.python_templates):
            if path := self._ctx.fileserver.local_path(name, saltenv):
                file = shown_file(self._ctx, name, saltenv)
                Code(self._judge, file, texts.read(path), "pillar", os.path.dirname(path)).check()

    def _pillar_faults(self) -> Iterator[Position]:
        """Where this machine's pillar fails, other than for want of data."""
        scope = PillarScope(self._ctx, pillar_tree(self._ctx.opts), None, lambda kind, family: None)
        errors: list[NatronError] = []
        try:
            compile_pillar(scope, {}, errors)
        except NatronError as error:
            errors.append(error)
        for each in errors:
            if each.position and each.code not in _FOR_WANT_OF_DATA:
                yield each.position._replace(file=shown_file(scope, each.position.file, "base"))

    def _inspect(self, review: Review) -> None:
        for error, finding in review.errors:
            self._judge_fault(error, finding)
        self._is_highstate = False
        for chunk in review.chunks:
            place = review.position(chunk)
            if place.file in self._not_states:
                continue
            self._judge.state(chunk, partial(review.position, chunk), is_rendered=True)
            values = [f"{key}: {chunk.low.get(key)}" for key in ("name", "pkgs", "job")]
            if (mention := texts.salt_mention(texts.Block(1, values))) and place not in self._about_salt:
                message = f"This state manages or calls Salt itself: {mention[1]}"
                self._judge.flag("uses-salt", "warning", message, place, _GUARD)

    def _judge_fault(self, error: NatronError, finding: Finding) -> None:
        """Of the faults that no other data would put right, those of a file's syntax are Salt's too."""
        place, message = Position(finding.file or "", finding.line), error.message.removeprefix(error.preamble)
        if not is_known(message) or place in self._judge.places:
            return
        is_sure = finding.level == "error" and (self._is_highstate or place.file not in self._not_states)
        is_shared = error.code in ("syntax", "yaml")
        if error.code in _NATRONS_OWN or (is_sure and self._is_highstate and error.code not in _FOR_WANT_OF_DATA):
            self._judge.flag(finding.rule, "error", message, place, error.hint)
        elif is_sure and (is_shared or error.code == "cycle"):
            self._report.broken.add(place.file)
            self._judge.flag(finding.rule, "warning", message, place, error.hint)


def _locate(file: str, declared: Declared, key: str = "") -> Position:
    return Position(file, declared.lines.get(key, declared.line))
