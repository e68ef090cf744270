"""Indented configuration, in the style of Cisco IOS, as nested mappings of its lines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

from natron.errors import LimitError

Tree: TypeAlias = dict[str, "Tree"]
MAX_DEPTH = 64


def parse(text: str) -> Tree:
    """Blank lines and `!` comments are left out. A section that appears twice is one section."""
    root: Tree = {}
    open_sections = [(-1, root)]
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        if not (content := line.strip()) or content[0] == "!":
            continue
        indent = len(line) - len(line.lstrip())
        while open_sections[-1][0] >= indent:
            open_sections.pop()
        if len(open_sections) > MAX_DEPTH:
            raise LimitError(f"Line {number} of the configuration is nested more than {MAX_DEPTH} deep")
        open_sections.append((indent, open_sections[-1][1].setdefault(content, {})))
    return root


def walk(tree: Tree, depth: int = 0) -> Iterator[tuple[str, Tree]]:
    """Each line, indented a space for each level, with what lies under it."""
    for line, children in tree.items():
        yield " " * depth + line, children
        yield from walk(children, depth + 1)


def as_text(tree: Tree) -> str:
    return "".join(f"{line}\n" for line, _ in walk(tree))


def difference(tree: Tree, other: Tree) -> Tree:
    """What only `tree` has, under its sections."""
    found: Tree = {}
    for line, children in tree.items():
        if (below := difference(children, other.get(line, {}))) or line not in other:
            found[line] = below
    return found
