"""Edits of apt's sources, judged by what apt itself then reads."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from natron.builtin.pkg.repositories import aptedits
from natron.builtin.pkg.repositories.aptsources import SourceList, parse_source

pytestmark = pytest.mark.system

URIS, SUITES, COMPS = ["http://a.example/one", "http://a.example/one-more"], ["old", "new"], ["main", "free", "extra"]
SHOWN = "$(TARGET_OF) $(REPO_URI) $(RELEASE) $(COMPONENT) $(ARCHITECTURE)"


def some(choices):
    return st.lists(st.sampled_from(choices), min_size=1, unique=True)


@st.composite
def one_liners(draw):
    start = draw(st.sampled_from(["deb", "deb-src", "  deb\t", "# deb", "#deb", "deb [ arch+=i386 lang=de ]"]))
    place = f"{draw(st.sampled_from(URIS))}{draw(st.sampled_from(['', '/']))} {draw(st.sampled_from(SUITES))}"
    return [f"{start} {place}  {' '.join(draw(some(COMPS)))}{draw(st.sampled_from(['', ' # café', '#x']))}"]


@st.composite
def stanzas(draw):
    fields = {"Types": ["deb", "deb-src"], "uris": URIS, "Suites": SUITES, "Components": COMPS}
    lines = []
    for name, choices in draw(st.permutations(list(fields.items()))):
        between = draw(st.sampled_from([" ", "\n ", "\n# a note\n\t"]))
        lines += f"{name}: {between.join(draw(some(choices)))}".split("\n")
    more = ["Architectures-Add: i386", "X-Repolib-Name: One, two", "Enabled: off", "#Enabled: no", "Languages: de fr"]
    return [*draw(st.lists(st.sampled_from(more), unique=True, max_size=2)), *lines, ""]


@st.composite
def files(draw):
    name, entries = draw(st.sampled_from([("a.list", one_liners()), ("a.sources", stanzas())]))
    lines = ["# heading", *(line for entry in draw(st.lists(entries, max_size=3)) for line in entry)]
    text = draw(st.sampled_from(["\n", "\r\n"])).join(lines)
    return name, (text if draw(st.booleans()) else text.rstrip()).encode()


def read_by_apt(folder, name, data):
    for old in folder.iterdir():
        old.unlink()
    (folder / name).write_bytes(data)
    options = {"Dir::Etc::sourcelist": "/dev/null", "Dir::Etc::sourceparts": folder, "APT::Architectures": "amd64"}
    options |= {"Dir::State::status": "/dev/null", "Dir::Cache::pkgcache": "", "Dir::Cache::srcpkgcache": ""}
    argv = ["apt-get", *(f"-o{key}={value}" for key, value in options.items()), "indextargets", "--no-release-info"]
    done = subprocess.run([*argv, "--format", SHOWN], capture_output=True, text=True)
    assert done.returncode == 0, (done.stderr, data)
    return {tuple(line.split()) for line in done.stdout.splitlines() if "$(" not in line}


@settings(max_examples=50)
@given(files(), st.sampled_from(SUITES), some(COMPS), st.sampled_from(["on", "on for arm", "off", "absent"]))
def test_the_named_components_change_and_no_others(tmp_path_factory, file, suite, comps, goal):
    folder, (name, data) = tmp_path_factory.mktemp("apt"), file
    named = parse_source(f"deb {URIS[0]} {suite} {' '.join(comps)}")
    wanted = named._replace(disabled=goal == "off", options={"arch": "arm64"} if "arm" in goal else {})

    def edit(data):
        sources = SourceList(name, data)
        aptedits.remove([sources], named) if goal == "absent" else aptedits.configure([sources], sources, named, wanted)
        return sources.render()

    before, after = (read_by_apt(folder, name, each) for each in (data, edit(data)))
    own = {row for row in before | after if row[:3] == ("deb", f"{URIS[0]}/", suite) and row[3] in comps}
    assert before - own == after - own
    architecture = "arm64" if "arm" in goal else "amd64"
    assert {row[3] for row in after & own if row[4] == architecture} == (set(comps) if goal[:2] == "on" else set())
    assert edit(edit(data)) == edit(data) and b"# heading" in edit(data)
