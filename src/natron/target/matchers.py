"""Compiles a target of any of Salt's types into a predicate over a minion's id, grains and pillar."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from natron.errors import LimitError, did_you_mean
from natron.target.terms import Data, Style, TargetError, ValueTest, address_test, glob_test, is_literal, regex_test

__all__ = ["TARGET_TYPES", "Matcher", "TargetError", "UnknownNodegroup", "compile_target"]

MAX_NESTING = 64
"""Parentheses, `not` and nodegroups within each other."""
MAX_TERMS = 10_000
"""Single tests in one expression, with nodegroups expanded. A list of ids is one."""

_VALUE_TYPES: dict[str, tuple[str, Style]] = {
    "grain": ("grain", "glob"),
    "grain_pcre": ("grain", "regex"),
    "pillar": ("pillar", "glob"),
    "pillar_pcre": ("pillar", "regex"),
    "pillar_exact": ("pillar", "exact"),
}
TARGET_TYPES = ("glob", "pcre", "list", *_VALUE_TYPES, "ipcidr", "compound", "compound_pillar_exact", "nodegroup")
_LETTERS = {
    "G": "grain",
    "P": "grain_pcre",
    "I": "pillar",
    "J": "pillar_pcre",
    "L": "list",
    "N": "nodegroup",
    "S": "ipcidr",
    "E": "pcre",
    "R": "range",
}
_LONGEST_KEPT = 256
_ANY_OF = "any of"
_OPERATORS = ("and", "or", "not", "(", ")")

Predicate = Callable[[str, Data, Data], object]


class UnknownNodegroup(TargetError):
    """A nodegroup that the settings do not define."""


class Matcher:
    """A compiled target: call it with a minion's id, grains and pillar."""

    def __init__(
        self,
        label: str,
        test: Predicate,
        *,
        parts: Sequence[Matcher] = (),
        ids: frozenset[str] | None = None,
        reads: str = "",
        evidence: Callable[[str, Data, Data], str] | None = None,
    ) -> None:
        self.ids = ids
        """Every id that matches, when the target simply lists them; otherwise None."""
        self.needs_grains: bool = reads == "grain" or any(part.needs_grains for part in parts)
        self.needs_pillar: bool = reads == "pillar" or any(part.needs_pillar for part in parts)
        self.has_pillar_pattern: bool = any(part.has_pillar_pattern for part in parts)
        """Whether its writer could feel for a pillar value with it, a letter at a time."""
        self.glob: str | None = None
        """The pattern, if the target is just a glob of ids."""
        self._label = label
        self._test = test
        self._parts = parts
        self._evidence = evidence

    def __call__(self, minion_id: str, grains: Data, pillar: Data) -> bool:
        return bool(self._test(minion_id, grains, pillar))

    def alternatives(self) -> list[Matcher]:
        """The parts that `or` joins, or else the whole."""
        return [each for part in self._parts for each in part.alternatives()] if self._label == _ANY_OF else [self]

    def explain(self, minion_id: str, grains: Data, pillar: Data) -> str:
        """Why the minion matches or does not: a line for each part of the target."""
        verdict = "matches" if self(minion_id, grains, pillar) else "does not match"
        evidence = f" ({self._evidence(minion_id, grains, pillar)})" if self._evidence else ""
        below = (line for part in self._parts for line in part.explain(minion_id, grains, pillar).splitlines())
        return "\n  ".join([f"{self._label}: {verdict}{evidence}", *below])


def compile_target(
    tgt: Any, tgt_type: str = "glob", *, nodegroups: Mapping[str, Any] | None = None, delimiter: str = ":"
) -> Matcher:
    """Compile a target, or raise a `TargetError` that says what is wrong with it."""
    if type(tgt) is type(tgt_type) is type(delimiter) is str and len(tgt) < _LONGEST_KEPT:
        try:
            return _without_nodegroups(tgt, tgt_type, delimiter or ":")
        except UnknownNodegroup:
            pass
    return _Compiler(nodegroups or {}).target(tgt, tgt_type, delimiter or ":")


@lru_cache(2048)
def _without_nodegroups(tgt: str, tgt_type: str, delimiter: str) -> Matcher:
    """A top file's targets are met again for every minion."""
    return _Compiler({}).target(tgt, tgt_type, delimiter)


def _show_id(minion_id: str, grains: Data, pillar: Data) -> str:
    return f"the id is '{minion_id}'"


def _by_id(pattern: str, tgt_type: str) -> Matcher:
    test = glob_test(pattern) if tgt_type == "glob" else regex_test(pattern)
    ids = frozenset([pattern]) if tgt_type == "glob" and is_literal(pattern) else None
    matcher = Matcher(f"{tgt_type} {pattern}", lambda name, grains, pillar: test(name), ids=ids, evidence=_show_id)
    matcher.glob = pattern if tgt_type == "glob" else None
    return matcher


def _by_list(names: Iterable[Any]) -> Matcher:
    ids = frozenset(name for item in names if (name := str(item).strip()))
    label = f"list {','.join(sorted(ids))}"
    return Matcher(label, lambda name, grains, pillar: name in ids, ids=ids, evidence=_show_id)


def _by_address(network: str) -> Matcher:
    test, grain = address_test(network), "ipv6" if ":" in network else "ipv4"
    return Matcher(
        f"ipcidr {network}",
        lambda name, grains, pillar: test(grains),
        reads="grain",
        evidence=lambda name, grains, pillar: f"{grain} is {grains.get(grain, [])}",
    )


def _by_value(expression: str, tgt_type: str, delimiter: str) -> Matcher:
    reads, style = _VALUE_TYPES[tgt_type]
    test = ValueTest(expression, delimiter, style)

    def evidence(name: str, grains: Data, pillar: Data) -> str:
        found = test.found(grains if reads == "grain" else pillar)
        if not found:
            return f"no such {reads}"
        # A pillar value may be a secret.
        return f"{found[0]} is {found[1]!r}" if reads == "grain" else f"{found[0]} is set"

    matcher = Matcher(
        f"{tgt_type} {expression}",
        (lambda name, grains, pillar: test(grains)) if reads == "grain" else lambda name, grains, pillar: test(pillar),
        reads=reads,
        evidence=evidence,
    )
    matcher.has_pillar_pattern = reads == "pillar" and (
        style == "regex" or (style == "glob" and not is_literal(expression))
    )
    return matcher


def _joined(operator: str, parts: list[Matcher]) -> Matcher:
    if len(parts) == 1:
        return parts[0]
    tests, decisive = [part._test for part in parts], operator == "or"

    def test(name: str, grains: Data, pillar: Data) -> bool:
        for each in tests:
            if bool(each(name, grains, pillar)) is decisive:
                return decisive
        return not decisive

    return Matcher(_ANY_OF if decisive else "all of", test, parts=parts)


class _Compiler:
    """Holds what the limits count while one target, with its nodegroups, is compiled."""

    def __init__(self, nodegroups: Mapping[str, Any]) -> None:
        self.nodegroups = {str(name): members for name, members in nodegroups.items()}
        self.open_groups: list[str] = []
        self.exact_pillar = False
        self.depth = 0
        self.terms = 0

    def target(self, tgt: Any, tgt_type: str, delimiter: str = ":") -> Matcher:
        self.terms += 1
        if self.terms > MAX_TERMS:
            raise LimitError(f"The target has more than {MAX_TERMS} terms", hint="List ids with L@a,b,c")
        if tgt_type == "range":
            raise TargetError("Range targets (-R, R@) are not supported", hint="Use a nodegroup or a list")
        if tgt_type not in TARGET_TYPES:
            raise TargetError(f"'{tgt_type}' is not a target type", hint=did_you_mean(str(tgt_type), TARGET_TYPES))
        many = isinstance(tgt, list | tuple | set | frozenset)
        if not isinstance(tgt, str | int | float) and not (many and tgt_type.startswith(("list", "compound"))):
            raise TargetError(f"A {tgt_type} target must be text, not {tgt!r}")
        if tgt_type == "list":
            return _by_list(tgt if many else str(tgt).split(","))
        if tgt_type.startswith("compound"):
            self.exact_pillar |= tgt_type == "compound_pillar_exact"
            return _Expression(self, [str(word) for word in tgt] if many else str(tgt).split()).parse()
        if tgt_type == "nodegroup":
            return self.nodegroup(str(tgt))
        if tgt_type == "ipcidr":
            return _by_address(str(tgt))
        if tgt_type in _VALUE_TYPES:
            exact = self.exact_pillar and tgt_type.startswith("pillar")
            return _by_value(str(tgt), "pillar_exact" if exact else tgt_type, delimiter)
        return _by_id(str(tgt), tgt_type)

    def nested(self, compile_part: Callable[[], Matcher]) -> Matcher:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise LimitError(f"The target is nested more than {MAX_NESTING} deep")
        matcher = compile_part()
        self.depth -= 1
        return matcher

    def nodegroup(self, name: str) -> Matcher:
        if name in self.open_groups:
            raise TargetError(f"Nodegroups refer to each other in a cycle: {' -> '.join([*self.open_groups, name])}")
        if name not in self.nodegroups:
            raise UnknownNodegroup(f"There is no nodegroup '{name}'", hint=did_you_mean(name, self.nodegroups))
        members = self.nodegroups[name]
        if not isinstance(members, str | int | list | tuple):
            raise TargetError(f"The nodegroup '{name}' must be a compound target or a list of ids")
        words = [str(word) for word in members] if isinstance(members, list | tuple) else str(members).split()
        self.open_groups.append(name)
        if any(word in _OPERATORS or "*" in word or _prefix(word) for word in words):
            inner = self.nested(_Expression(self, words).parse)
        elif any(special in word for word in words for special in "([{\\?"):
            inner = _joined("or", [self.target(word, "pcre") for word in words])
        else:
            inner = self.target(",".join(words), "list")
        self.open_groups.pop()
        matcher = Matcher(f"nodegroup {name}", inner._test, parts=[inner], ids=inner.ids)
        matcher.has_pillar_pattern = False  # The site wrote it.
        return matcher


def _prefix(word: str) -> tuple[str, str, str] | None:
    """The type, delimiter and pattern of a word such as `G@os:Debian` or `I|@a|b`."""
    if word[1:2] == "@" and word[0] in _LETTERS:
        return _LETTERS[word[0]], ":", word[2:]
    if word[2:3] == "@" and word[0] in "GPIJ":
        return _LETTERS[word[0]], word[1], word[3:]
    return None


class _Expression:
    """Parses a compound target. `not` binds tightest, then `and`, then `or`; `a not b` means `a and not b`."""

    def __init__(self, compiler: _Compiler, words: list[str]) -> None:
        self._compiler = compiler
        self._words = words
        self._at = 0

    def parse(self) -> Matcher:
        matcher = self._alternatives()
        if word := self._next():
            raise self._fault("')' closes nothing" if word == ")" else f"'and' or 'or' is missing before '{word}'")
        return matcher

    def _next(self) -> str | None:
        return self._words[self._at] if self._at < len(self._words) else None

    def _take(self, word: str) -> bool:
        taken = self._next() == word
        self._at += taken
        return taken

    def _alternatives(self) -> Matcher:
        parts = [self._conjunction()]
        while self._take("or"):
            parts.append(self._conjunction())
        return _joined("or", parts)

    def _conjunction(self) -> Matcher:
        parts = [self._operand()]
        while self._take("and") or self._next() == "not":
            parts.append(self._operand())
        return _joined("and", parts)

    def _operand(self) -> Matcher:
        if self._take("not"):
            inner = self._compiler.nested(self._operand)
            test = inner._test
            return Matcher("not", lambda name, grains, pillar: not test(name, grains, pillar), parts=[inner])
        if self._take("("):
            inner = self._compiler.nested(self._alternatives)
            if not self._take(")"):
                word = self._next()
                raise self._fault(f"'and' or 'or' is missing before '{word}'" if word else "'(' is never closed")
            return inner
        word = self._next()
        if word is None or word in _OPERATORS:
            raise self._fault(f"a term is missing {f'before {word!r}' if word else 'at the end'}")
        if word.startswith("("):
            raise self._fault(f"'{word}' needs a space after its parenthesis")
        self._at += 1
        tgt_type, delimiter, pattern = _prefix(word) or ("glob", ":", word)
        if not pattern:
            raise self._fault(f"'{word}' has no pattern")
        return self._compiler.target(pattern, tgt_type, delimiter)

    def _fault(self, reason: str) -> TargetError:
        groups = self._compiler.open_groups
        subject = f"the nodegroup '{groups[-1]}'" if groups else f"the target '{' '.join(self._words)[:200]}'"
        return TargetError(f"Cannot parse {subject}: {reason}")
