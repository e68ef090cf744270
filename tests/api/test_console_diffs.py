"""What the console plans for each `file.*` state is what then lands on disk. One plan and one apply serve all."""

import json
import os
import re
import stat
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.api import EVERYTHING, RunningApi, api_settings
from tests.support.browser import click, log_in, shows
from tests.support.fleet import RunningFleet

pytestmark = pytest.mark.system

BEFORE = {
    "conf": "Port 22\nPermitRootLogin no\n#Banner none\n# start\nold\n# end\n",
    "data.json": '{\n  "a": 1\n}\n',
    "tree/old-20200101": "first\n",
    "tree/old-20200102": "second\n",
}
SERVED = {
    "tree/old-20200101": "served\n",
    "tree/sub/new": "new\n",
    "fix.patch": "--- conf\n+++ conf\n@@ -1,2 +1,2 @@\n-Port 22\n+Port 2222\n PermitRootLogin no\n",
}
BLOCK = {"marker_start": "# start", "marker_end": "# end"}
EDITS = {
    "append": {"name": "./conf", "text": "Last yes"},
    "blockreplace": {"name": "./conf", "content": "new", **BLOCK},
    "comment": {"name": "./conf", "regex": "^PermitRootLogin"},
    "keyvalue": {"name": "./conf", "key": "Port", "value": "23", "separator": " "},
    "line": {"name": "./conf", "content": "Port 24", "match": "^Port", "mode": "replace"},
    "managed": {"name": "./conf", "contents": "Port 22\nUseDNS no \n", "mode": "0664"},
    "patch": {"name": "./conf", "source": "salt://fix.patch"},
    "prepend": {"name": "./conf", "text": "First yes"},
    "replace": {"name": "./conf", "pattern": "PermitRootLogin no", "repl": "PermitRootLogin yes"},
    "serialize": {"name": "./data.json", "dataset": {"b": 2}, "serializer": "json", "merge_if_exists": True},
    "uncomment": {"name": "./conf", "regex": "Banner"},
}
"""These must show a diff of the file that they name."""
EXAMPLES = EDITS | {
    "absent": {"name": "./tree"},
    "accumulated": {"name": "lines", "filename": "./conf", "text": "gathered", "require_in": [{"file": "gathering"}]},
    "cached": {"name": "salt://fix.patch"},
    "copy": {"name": "./data.json", "source": "./conf", "force": True},
    "decode": {"name": "./decoded", "encoded_data": "aGVsbG8K"},
    "directory": {"name": "./tree", "clean": True, "dir_mode": "0750"},
    "exists": {"name": "./conf"},
    "hardlink": {"name": "./linked", "target": "./conf"},
    "missing": {"name": "./nothing"},
    "mknod": {"name": "./pipe", "ntype": "p"},
    "not_cached": {"name": "salt://tree/sub/never"},
    "pruned": {"name": "./empty"},
    "recurse": {"name": "./tree", "source": "salt://tree", "clean": True},
    "rename": {"name": "./moved", "source": "./conf"},
    "retention_schedule": {"name": "./tree", "retain": {"most_recent": 1}, "strptime_format": "old-%Y%m%d"},
    "symlink": {"name": "./conf", "target": "./data.json", "backupname": "./conf.old", "force": True},
    "tidied": {"name": "./tree", "matches": ["old-.*2"]},
    "touch": {"name": "./deep/stamp", "makedirs": True},
}
LEAVE_NOTHING = {"cached", "exists", "missing", "not_cached"}
READ_PLAN = """() => [...document.querySelectorAll(".touched")].map((each) => [
    each.querySelector("code").textContent,
    each.querySelector(".path").textContent,
    [...each.querySelectorAll(".diff span")].map((line) => line.textContent),
])"""


def state(function, folder, arguments):
    placed = json.loads(json.dumps(arguments).replace('"./', f'"{folder}/'))
    return {f"file.{function}": [{key: value} for key, value in placed.items()]}


def survey(folder):
    """Each path's type, mode and content."""
    found = {}
    for path in folder.rglob("*"):
        mode = path.lstat().st_mode
        content = path.read_text() if stat.S_ISREG(mode) else os.readlink(path) if stat.S_ISLNK(mode) else None
        found[str(path)] = stat.S_IFMT(mode), stat.S_IMODE(mode), content
    return found


def patched(text, diff):
    old, new, position = text.splitlines(), [], 0
    for line in diff:
        if hunk := re.match(r"@@ -(\d+)(,0)?", line):
            start = int(hunk[1]) - (not hunk[2])
            new, position = new + old[position:start], start
        if line[0] in " -":
            assert old[position] == line[1:]
            position += 1
        if line[0] in " +":
            new.append(line[1:])
    return new + old[position:]


@pytest.fixture(scope="module")
def applied(tmp_path_factory, browser):
    """The folder, what the plan showed by path, and the disk before and after."""
    root, settings = tmp_path_factory.mktemp("c"), api_settings({"admin": EVERYTHING})
    home = root / "srv"
    for function in EXAMPLES:
        (home / function / "empty").mkdir(parents=True)
        (home / function / "tree").mkdir()
        for name, text in BEFORE.items():
            (home / function / name).write_text(text)
    states = {function: state(function, home / function, arguments) for function, arguments in EXAMPLES.items()}
    states["gathering"] = state("blockreplace", home / "accumulated", {"name": "./conf", **BLOCK})
    with RunningFleet(root, **settings) as site, RunningApi(site, settings) as api, browser.new_page() as page:
        for name, text in (SERVED | {"all.sls": json.dumps(states)}).items():
            site.write(f"states/{name}", text)
        site.add("web1")
        site.url, before = f"{api.url}/console/", survey(home)
        log_in(page, site, where="#/run?target=web1")
        page.get_by_label("States to plan").fill("all")
        click(page, "Plan")
        shows(page, "To change")
        expect(page.locator("details[open] > .inside:empty")).to_have_count(0)
        assert page.locator("details:has(.status.bad)").all_inner_texts() == []
        shown = {path: (words, diff) for path, words, diff in page.evaluate(READ_PLAN)}
        assert survey(home) == before
        click(page, "Apply this plan")
        click(page, "Apply")
        shows(page, "About web1")
        assert page.locator("summary .status").first.inner_text() == "changed", page.locator("main").inner_text()
        return home, shown, before, survey(home)


def test_every_file_state_has_an_example(sandbox):
    assert {f"file.{function}" for function in EXAMPLES} == {*sandbox.context().catalog.names("states", "file")}


@pytest.mark.parametrize("function", EXAMPLES)
def test_the_plan_is_what_lands_on_disk(applied, function):
    home, *everything = applied
    shown, before, after = (
        {path: each for path, each in found.items() if Path(path).is_relative_to(home / function)}
        for found in everything
    )
    changed = {path for path in {*before, *after} if before.get(path) != after.get(path)}
    assert bool(changed) != (function in LEAVE_NOTHING)
    moved = {path for path in changed for words, _ in shown.values() if f" from {path}, " in words}
    assert shown.keys() | moved == changed
    for path, (words, diff) in shown.items():
        old, new = before.get(path), after.get(path)
        assert words.startswith(("delete", "move") if not new else ("change", "replace") if old else ("create", "move"))
        if new and old and old[0] == new[0] and old[1] != new[1]:
            assert f"{new[1]:04o}" in words
        if diff:
            assert patched(old[2] if old else "", diff) == new[2].splitlines()
    if function in EDITS:
        assert shown[str(home / function / EDITS[function]["name"])][1]
