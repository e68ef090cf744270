"""Run `natron check` on public formulas: as they are, and with each kind of fault seeded into one of their files.

    python -m tests.by_hand.check --sources DIR --list FILE [FORMULA...]

FILE has a line for each formula, with tabs between: OWNER/NAME, the commit, its pillar file, and the SLS to check
(`a,b` go together, and spaces separate such sets). DIR holds a git clone of each, as `NAME` or `OWNER+NAME/repo`.
"""

import argparse
import contextlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from natron.cli.main import main as natron

# Each seed is added to a file of the formula. The fault must be reported on the line that ends in `#!`.
SEEDS = {
    "undefined variable": ("render-error", "seed:\n  test.nop:\n    - name: {{ no_such_variable }} #!"),
    "Jinja syntax": ("render-error", "{% if true %}{% endfor %} #!"),
    "YAML syntax": ("render-error", "seed:\n  test.nop:\n    - name: a: b #!"),
    "unknown state": ("unknown-function", "seed:\n  file.manged: #!\n    - name: /seed"),
    "unknown function": ("unknown-function", "# {{ salt['grains.gett']('os') }} #!"),
    "misspelt argument": ("unknown-argument", "/seed:\n  file.directory:\n    - makedir: true #!"),
    "mistyped argument": ("invalid-argument", "/seed:\n  file.directory:\n    - makedirs: [1] #!"),
    "dangling requisite": ("dangling-requisite", "seed:\n  test.nop:\n    - require:\n      - pkg: zzzz #!"),
    "cycle": ("requisite-cycle", "seed1: {test.nop: [require: [seed2]]} #!\nseed2: {test.nop: [require: [seed1]]} #!"),
    "missing source": ("missing-source", "/seed:\n  file.managed:\n    - source: salt://seed/nothing #!"),
    "fight": (
        "path-conflict",
        "seed1: {file.managed: [name: /seed, contents: a]}\nseed2: {file.managed: [name: /seed, contents: b]} #!",
    ),
    "clean": (
        "clean-conflict",
        "/seed/a: {file.managed: [contents: a]}\n/seed:\n  file.directory:\n    - clean: true #!",
    ),
    "pillar attribute": ("undefined-pillar", "# {{ pillar['no_such_key'] }} #!"),
    "contents_pillar": ("undefined-pillar", "/seed:\n  file.managed:\n    - contents_pillar: no:such:key #!"),
    "shebang": ("unrendered-jinja", None),
}
REAL_FAULTS = {
    "salt://(ssh_keys|some_other|hostname|rsyslog/files|./files)/.*missing-source": "the example pillar makes it up",
    r"apt_conf.sls.*clean-conflict": "with the example pillar, it deletes what apt.unattended writes",
    r"packages/archives.sls.*different modes": "the example pillar gives one folder two modes",
    r"rsyslog/init.sls.*'dirmode'": "a slip for dir_mode, which Salt ignores",
    r"'(macpackage|dockercompose|swarm)\.\w+' is not available": "Natron lacks these, so the state would fail",
}
"""The errors that are true, and why."""


def report(*words):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = natron(["check", "-c", "conf", *words])
    assert status in (0, 1), words
    return json.loads(output.getvalue())


def check(*words):
    return report("--out=json", *words)["findings"]


def export(repository, commit, pillar):
    """Large files that a mirror may lack are left empty."""
    git = ["git", "-C", repository]
    entries = [each.split(None, 3) for each in subprocess.check_output([*git, "ls-tree", "-rz", commit]).split(b"\0")]
    entries = [each for each in entries if each and each[1] == b"blob"]
    request = b"".join(each[2] + b"\n" for each in entries)
    blobs = io.BytesIO(subprocess.check_output([*git, "cat-file", "--batch"], input=request))
    for mode, _, _, name in entries:
        header, path = blobs.readline().split(), Path("tree", os.fsdecode(name))
        data = b"" if header[1] == b"missing" else blobs.read(int(header[2]) + 1)[:-1]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.fsdecode(data)) if mode == b"120000" else path.write_bytes(data)
    os.mkdir("pillar"), os.mkdir("conf")
    shutil.copy(f"tree/{pillar}", "pillar/example.sls")
    Path("pillar/top.sls").write_text("base: {'*': [example]}")
    settings = {"id": "minion.example.com", "root_dir": os.path.abspath("var"), "file_client": "local"}
    settings |= {
        f"{kind}_roots": {"base": [os.path.abspath(name)]} for kind, name in (("file", "tree"), ("pillar", "pillar"))
    }
    Path("conf/minion").write_text(json.dumps(settings))


def file_to_seed(entries):
    """A file with Jinja of its own that one of the sets names, or else the first that is named."""
    named = [
        (entry, path)
        for entry in entries
        for name in entry.split(",")
        for path in (Path("tree", *name.split("."), "init.sls"), Path("tree", f"{name.replace('.', '/')}.sls"))
        if path.is_file() and "_mapdata" not in name and not path.read_text().startswith("#!py")
    ]
    return next((each for each in named if "{%" in each[1].read_text()), named[0])


def missed_seeds(entries):
    entry, path = file_to_seed(entries)
    original = path.read_text()
    for name, (rule, seed) in SEEDS.items():
        text = (
            f"{original}\n\n{seed}\n" if seed else f"#!yaml\n{original}\nseed: {{test.nop: [name: '{{{{ sls }}}}']}}\n"
        )
        marked = r"#!$" if seed else r"\{[{%#]"
        lines = [number for number, line in enumerate(text.split("\n"), 1) if re.search(marked, line)]
        path.write_text(text)
        found = [each for each in check(entry) if each["file"] == str(path) and each["level"] != "note"]
        if hits := [each for each in found if each["rule"] == rule and each["line"] in lines]:
            yield name, hits[0]["level"], None
        else:
            yield name, "missed", found
    path.write_text(original)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sources", type=Path, required=True, metavar="DIR")
    parser.add_argument("--list", type=Path, required=True, metavar="FILE")
    parser.add_argument("--schema", type=Path, metavar="FILE", help="sarif-schema-2.1.0.json; needs jsonschema")
    parser.add_argument("--no-seeds", action="store_true")
    parser.add_argument("-v", action="store_true", help="show warnings too")
    parser.add_argument("names", nargs="*", metavar="FORMULA")
    options = parser.parse_args()
    schema = options.schema and json.loads(options.schema.read_text())
    sources, totals = options.sources.absolute(), dict.fromkeys(("formulas", "false errors", "seeds", "missed"), 0)
    rows = [line.split("\t") for line in options.list.read_text().splitlines() if line and line[0] != "#"]
    for repo, commit, pillar, entries, *_ in rows:
        name = repo.partition("/")[2]
        if options.names and name.removesuffix("-formula") not in options.names:
            continue
        clone = next(filter(Path.is_dir, [sources / name, sources / repo.replace("/", "+") / "repo"]))
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            export(clone, commit, pillar)
            found = {
                f"{each['file']}:{each['line']}: {each['level']}: {each['message']} [{each['rule']}]": each
                for entry in entries.split()
                for each in check(entry)
            }
            errors = [text for text, each in found.items() if each["level"] == "error"]
            false = [text for text in errors if not any(re.search(each, text) for each in REAL_FAULTS)]
            warnings = [text for text, each in found.items() if each["level"] == "warning"]
            if schema:
                import jsonschema

                for words in ([entries.split()[0]], ["--migrate", "conf"]):
                    jsonschema.validate(
                        report("--out=sarif", *words), schema, format_checker=jsonschema.FormatChecker()
                    )
            seeds = [] if options.no_seeds else list(missed_seeds(entries.split()))
        missed = [f"missed {seed}: {instead}" for seed, level, instead in seeds if level == "missed"]
        mild = sum(level == "warning" for _, level, _ in seeds)
        print(
            f"{name}: {len(errors) - len(false)} real faults, {len(false)} false errors, {len(warnings)} warnings; "
            f"{len(seeds) - len(missed)} of {len(seeds)} seeds found, {mild} as warnings",
            *(f"  {text[:400]}" for text in (*false, *missed, *warnings * options.v)),
            sep="\n",
            flush=True,
        )
        for key, number in zip(totals, (1, len(false), len(seeds), len(missed)), strict=True):
            totals[key] += number
    print(", ".join(f"{number} {key}" for key, number in totals.items()))
    return int(bool(totals["false errors"] or totals["missed"]))


if __name__ == "__main__":
    sys.exit(main())
