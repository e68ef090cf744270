"""Finds Jinja in a file whose shebang leaves jinja out, where the parser would take it for text."""

from __future__ import annotations

import re

from natron.render.document import Document
from natron.review.findings import Finding
from natron.review.policy import DECRYPTERS, PARSERS

_STATEMENT = r"\{%[-+]?\s*(?:if|for|set|from|import\w*|include|macro|do|load_\w+)\b"
_OURS = re.compile(rf"{_STATEMENT}|\{{\{{[-+]?\s*(?:pillar|grains|salt|opts|sls|slspath|saltenv|tpldir)\b")
_ANY_EXPRESSION = re.compile(r"(?<!\$)\{\{-?\s*[A-Za-z_][^{}]*\}\}")
_TEMPLATED = re.compile(r"""\btemplate["']?\s*:""")


def unrendered_jinja(text: str, document: Document) -> Finding | None:
    """An error for what can only be Salt's Jinja; a warning for what may be meant for another program."""
    names = document.stage_names
    if "jinja" in names or not {*names} & {*PARSERS} or not {*names} <= {*PARSERS, *DECRYPTERS} or "{" not in text:
        return None
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if not line.lstrip().startswith("#")]
    for pattern in (_OURS, _ANY_EXPRESSION):
        for number, line in lines:
            if pattern.search(line):
                pipeline = "|".join(names)
                return Finding(
                    "unrendered-jinja",
                    "error" if pattern is _OURS and not _TEMPLATED.search(text) else "warning",
                    f"This line has Jinja in it, but the file is rendered by '{pipeline}', which leaves jinja out",
                    line=document.position(number).line,
                    hint=f"Make the first line #!jinja|{pipeline}",
                )
    return None
