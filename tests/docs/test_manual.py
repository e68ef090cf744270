import fnmatch
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from natron.config import table
from natron.review.migration.differences import differences
from natron.sdk.registry import REGISTRIES
from tests.support.master import NATRON, until

PROJECT = Path(__file__).parents[2]
PAGES = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/**/*.md")])


def test_the_tutorials_commands_work_and_print_what_it_shows(tmp_path):
    steps = re.findall(r"```sh\n(.*?)```(?:\s*```text\n(.*?)```)?", (PROJECT / "docs/tutorial.md").read_text(), re.S)
    folder = tmp_path / "natron-tutorial"
    environment = os.environ | {"HOME": str(tmp_path), "PATH": f"{Path(NATRON).parent}:{os.environ['PATH']}"}

    def follow(commands):
        how = {"cwd": folder if folder.exists() else tmp_path, "env": environment, "text": True, "timeout": 120}
        return subprocess.run(["bash", "-ec", commands], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **how)

    try:
        for commands, shown in steps[:-1]:
            if "key --accept" in commands:  # A person takes longer to type than a minion to connect.
                until(lambda: "web1" in follow("natron key").stdout)
            done = follow(commands)
            assert done.returncode == 0, done.stdout
            assert all(line.strip() in done.stdout for line in shown.splitlines()), done.stdout
            environment["NATRON_CONFIG_DIR"] = str(folder / "conf")
    finally:
        follow(steps[-1][0])
    until(lambda: not list(folder.glob("var/run/natron/*.pid")))


def test_the_reference_is_up_to_date():
    script = "from tools.reference import pages; print(*(p.name for p, t in pages().items() if p.read_text() != t))"
    stale = subprocess.check_output([sys.executable, "-c", script], cwd=PROJECT, text=True).split()
    assert stale == [], "Run make reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], target


def test_the_readme_lists_every_page():
    readme = (PROJECT / "README.md").read_text()
    assert [page for page in PAGES if f"]({page.relative_to(PROJECT)})" not in readme] == [PROJECT / "README.md"]


def test_every_page_that_the_source_names_exists():
    named = {name for path in PROJECT.glob("src/**/*.py") for name in re.findall(r"docs/\S+\.md", path.read_text())}
    assert named and [name for name in named if not (PROJECT / name).exists()] == []


def test_each_difference_applies_to_names_that_exist():
    functions = [name for kind in ("modules", "states") for name in REGISTRIES[kind].names()]
    settings = {row[0] for rows in table.subjects().values() for row in rows}
    for row in differences():
        assert all(fnmatch.filter(functions, pattern) for pattern in row.functions), row.topic
        assert settings.issuperset(row.settings), row.topic
