"""Reading and editing an NFS exports file."""

from hypothesis import given
from hypothesis import strategies as st

from natron.builtin.nfs import Client, edited, parse
from natron.sdk import TextFile

PIECES = ["/a x(ro)", '"/b c" -ro y z(rw) # note \\', "/a/ \\", "  w", "# /a x", "", "/d\\040e (rw)"]
FILES = st.builds(
    lambda lines, end, last: TextFile((end.join(lines) + end * last).encode()),
    st.lists(st.sampled_from(PIECES)),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)


def entries(file):
    return [(each.path, each.clients) for each in parse(file) if each.path]


def test_quotes_defaults_and_continued_lines():
    assert entries(TextFile("\n".join(PIECES).encode())) == [
        ("/a", [("x", ["ro"])]),
        ("/b c", [("y", ["ro"]), ("z", ["ro", "rw"])]),
        ("/a", [("w", [])]),
        ("/d e", [("*", ["rw"])]),
    ]


@given(FILES, st.sampled_from(["/a", "/b c", '/new #"\\']), st.lists(st.just(Client("h", ["rw", "sync"])), max_size=2))
def test_an_edit_sets_one_path_and_keeps_the_others(file, path, clients):
    after = entries(TextFile(edited(file, path, clients)))
    assert [each for name, each in after if name == path] == ([clients] if clients else [])
    assert [each for each in after if each[0] != path] == [each for each in entries(file) if each[0] != path]
