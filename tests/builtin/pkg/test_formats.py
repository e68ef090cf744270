"""Version orders, and edits of repository files."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.builtin.pkg.repositories.aptsources import SourceList, parse_source
from natron.builtin.pkg.repositories.repofiles import RepoFile
from natron.builtin.pkg.versions import Constraint, compare_debian, compare_rpm
from natron.errors import ArgumentError

debian_versions = st.from_regex(r"([12]:)?[01][01a.+~]{0,4}(-[01a~]{1,2})?", fullmatch=True)
line_ends = st.sampled_from([b"\n", b"\r\n"])
marks = st.sampled_from([b"", b"\xef\xbb\xbf"])
comments = st.lists(st.sampled_from([b"", b"# caf\xe9", b"#[old]", b"## note \t"]), max_size=3)


@pytest.mark.system
@given(debian_versions, debian_versions)
def test_debian_versions_are_ordered_as_dpkg_orders_them(first, second):
    relation = ("eq", "gt", "lt")[compare_debian(first, second)]
    assert subprocess.run(["dpkg", "--compare-versions", first, relation, second]).returncode == 0


def test_rpm_versions_are_ordered():
    rising = ["1.0~rc1", "1.0", "1.0^git1", "1.0a", "1.0.1", "1.9-1", "1.9-10", "1.10", "1:0.1"]
    for place, version in enumerate(rising):
        assert [compare_rpm(version, other) for other in rising] == [1] * place + [0] + [-1] * (len(rising) - place - 1)


@pytest.mark.parametrize(
    ("text", "allowed"),
    [("1.2-3", True), ("1.2", False), ("1.2*", True), (">=1.2, <2", True), ("!=1.2-3", False), ("1:1.2-3", False)],
)
def test_constraints(text, allowed):
    assert Constraint(text).allows("2:1.2-3", compare_debian, None, False) is allowed


def test_a_bad_constraint_is_named():
    with pytest.raises(ArgumentError, match="'=>1' is not a version"):
        Constraint("=>1")


@given(marks, line_ends, comments)
def test_adding_and_removing_a_source_leaves_the_other_bytes(mark, end, others):
    data = mark + end.join([b"deb  [arch=amd64]\thttp://a.example/ stable main # first", *others, b""])
    sources, new = SourceList("/a.list", data), parse_source("deb http://b.example ./")
    sources.add(new)
    assert sources.render() == data + b"deb http://b.example ./" + end
    sources = SourceList("/a.list", sources.render())
    assert [each.uri for each in sources.sources()] == ["http://a.example/", "http://b.example"]
    sources.replace(new, [])
    assert sources.render() == data


def test_removing_one_suite_of_a_stanza_keeps_the_rest():
    data = b"# ours\nTypes: deb\nURIs: http://a.example\nSuites: one two\nComponents: main\nSigned-By: /key.gpg\n"
    sources = SourceList("/a.sources", data)
    sources.replace(sources.sources()[0], [])
    assert sources.render() == data.replace(b"one two", b"two")


@given(marks, line_ends, comments, st.booleans())
def test_a_repo_setting_changes_only_its_line(mark, end, others, last_newline):
    lines = [b"[a]", b"baseurl = http://one", b"  http://two", *others, b"enabled=0", *others, b"[b]", b"enabled=0"]
    data = mark + end.join(lines) + end * last_newline
    file = RepoFile("/a.repo", data)
    file.set("a", {"baseurl": "http://one http://two", "enabled": "1"}, [])
    assert file.render() == data.replace(b"enabled=0", b"enabled=1", 1)


def test_a_section_or_setting_that_repeats_is_edited_wholly():
    data = b"[a]\nexclude=x\nenabled=0\n#[old]\n#enabled=1\n[b]\nenabled=0\n[a]\nexclude=y\n# why\n  z\n"
    file = RepoFile("/a.repo", data)
    assert file.repos()["a"] == {"exclude": "y z", "enabled": "0"}
    file.set("a", {"exclude": "", "enabled": "1"})
    assert file.repos() == {"a": {"enabled": "1"}, "b": {"enabled": "0"}} and b"# why" in file.render()
    file.remove("b")
    file.remove("a")
    assert file.repos() == {} and file.render().startswith(b"#[old]\n#enabled=1\n")
