"""Writes the table of what published Salt extensions supply: `python tools/published.py [NAME...]`.

It downloads the newest wheel of each extension in the table, and of each NAME (as in `acme`), and reads it without
running it. `pytest interop` then checks the table against what really loads.
"""

from __future__ import annotations

import ast
import subprocess
import sys
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from packaging.utils import parse_wheel_filename

from natron.compat.extensions import folders
from natron.compat.kinds import KINDS
from natron.compat.sources import sources_in
from natron.compat.states import HOOKS
from natron.data.published import TABLE, offers
from natron.review.custom import CustomModule


def _families(module: CustomModule) -> list[str]:
    """The name that it loads under, and its aliases."""
    assert isinstance(module.syntax, ast.Module), f"{module.path}: {module.syntax}"
    name, aliases = module.stem, []
    for node in module.syntax.body:
        match node:
            case ast.Assign([ast.Name("__virtualname__")], ast.Constant(str(name))):
                pass
            case ast.Assign([ast.Name("__virtual_aliases__")], value):
                aliases = list(ast.literal_eval(value))
            case ast.FunctionDef("__virtual__"):
                returned = (each.value for each in ast.walk(node) if isinstance(each, ast.Return))
                texts = (each.value for each in returned if isinstance(each, ast.Constant))
                name = next((text for text in texts if isinstance(text, str) and text.isidentifier()), name)
    return [name, *aliases]


def _members(module: CustomModule) -> set[str]:
    """Its functions, with those that it makes from others, and without its constants and its logger."""
    assert isinstance(module.syntax, ast.Module)
    made = set()
    for node in ast.walk(module.syntax):
        match node:
            case ast.Assign([ast.Name("__func_alias__")], ast.Dict() as aliases):
                made.update(ast.literal_eval(aliases).values())
            case ast.Assign([ast.Name(name)], value) if "_function(" in ast.unparse(value):
                made.add(name)
            case ast.FunctionDef(name):
                made.add(name)
    return module.functions.keys() & made - {*HOOKS}


def _rows(wheel: Path) -> Iterator[str]:
    package, version, *_ = parse_wheel_filename(wheel.name)
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(home := wheel.with_suffix(""))
    for kind in sorted(KINDS.keys() - {"utils"}):
        members: dict[str, set[str]] = defaultdict(set)
        for source in (source for folder in folders([str(home)], kind) for source in sources_in(folder, kind)):
            # Such a module works only under Salt's resources, which Natron does not have.
            if b"__resource__" in Path(source.path).read_bytes():
                continue
            module = CustomModule(kind, source.stem, source.path, source.path)
            for family in _families(module):
                members[family] |= _members(module)
        for family, names in sorted(members.items()):
            yield "\t".join([package.removeprefix("saltext-"), str(version), kind, family, " ".join(sorted(names))])


def main(added: list[str]) -> None:
    packages = [f"saltext-{name}" for name in sorted({*added, *(each.extension for each in offers())})]
    with tempfile.TemporaryDirectory() as folder:
        options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--dest", folder]
        subprocess.run([sys.executable, "-m", "pip", "download", *options, *packages], check=True)
        rows = sorted(row for wheel in list(Path(folder).glob("*.whl")) for row in _rows(wheel))
    Path(TABLE).write_text("\n".join(["extension\tversion\tkind\tfamily\tmembers", *rows, ""]), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
