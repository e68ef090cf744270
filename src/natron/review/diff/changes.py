"""The differences that a diff reports, and how each is written out with no secret in it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, get_args

from natron.data.secret_diffs import masked_diff
from natron.data.secrets import Secrets
from natron.data.yamlio import plain_scalar
from natron.host.diffs import diff_lines

Kind = Literal["error", "module", "pillar", "file", "source", "state", "order", "reaction", "unmanaged"]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""In the order that they are shown."""
LARGEST_SHOWN = 2 << 20
_NO_NEWLINE = "\n\\ No newline at end of file"


class Change(NamedTuple):
    """One difference for one minion. docs/how-to/review.md has the fields of each kind."""

    kind: Kind
    action: str
    name: str
    state: str = ""
    function: str = ""
    sls: str = ""
    detail: str = ""
    diff: str = ""

    @property
    def edit(self) -> Change:
        """What makes it the same change on two minions, whose files may well differ around it."""
        return self._replace(
            diff="\n".join(line for line in self.diff.split("\n") if line.startswith(("+", "-", "\\")))
        )

    def masked(self, secrets: Secrets) -> Change:
        name, state, detail = map(secrets.search.masked, (self.name, self.state, self.detail))
        diff = self.diff and masked_diff(f"{self.diff}\n", secrets).removesuffix("\n")
        return self._replace(name=name, state=state, detail=detail, diff=diff)


def text_diff(old: str, new: str) -> str:
    """A unified diff without its two lines of names."""
    lines = list(diff_lines(_lines(old), _lines(new)))[2:]
    return "".join(lines).removesuffix("\n")


def arguments_diff(old: Mapping[Any, Any], new: Mapping[Any, Any]) -> str:
    """The arguments that differ, written much as in an SLS file. Nothing is escaped, so that a secret can be found."""
    before, after = ({key: "".join(_written(f"{key}:", value)) for key, value in each.items()} for each in (old, new))
    hunks = (text_diff(before.get(key, ""), after.get(key, "")) for key in before | after)
    lines: list[str] = []
    for key, hunk in zip(before | after, hunks, strict=True):
        own = [" ..." if line.startswith("@@") else line for line in hunk.split("\n")[1:]]
        starts_within = own and not own[0].startswith(f"{key}:", 1)
        lines += [f" {key}:", " ...", *own] if starts_within else own
    return "\n".join(lines)


def _lines(text: str) -> list[str]:
    *whole, last = text.split("\n")
    return [f"{line}\n" for line in whole] + ([f"{last}{_NO_NEWLINE}\n"] if last else [])


def _written(lead: str, value: Any, indent: str = "") -> Iterator[str]:
    if isinstance(value, dict) and len(value) == 1 and lead == "-":
        [(key, inner)] = value.items()
        yield from _written(f"- {key}:", inner, indent)
    elif isinstance(value, dict | list | tuple) and value:
        yield f"{indent}{lead}\n"
        deeper = indent + "  " * (1 + lead.startswith("- "))
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _written(f"{key}:" if isinstance(value, dict) else "-", inner, deeper)
    elif isinstance(value, str) and "\n" in value:
        yield f"{indent}{lead} |{'' if value.endswith(chr(10)) else '-'}\n"
        yield from (f"{indent}    {line}\n" for line in value.removesuffix("\n").split("\n"))
    else:
        is_ambiguous = isinstance(value, str) and (value in ("", "{}", "[]") or plain_scalar(value) is not value)
        yield f"{indent}{lead} '{value}'\n" if is_ambiguous else f"{indent}{lead} {value}\n"
