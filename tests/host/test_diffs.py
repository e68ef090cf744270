"""Diffs are right at any size, as the `patch` program reads them."""

import difflib
import random
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.host.lines import diff_bytes

few_lines = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n"]), max_size=30)


@given(few_lines, few_lines)
def test_a_small_diff_is_difflibs(old, new):
    assert diff_bytes("".join(old).encode(), "".join(new).encode()) == "".join(difflib.unified_diff(old, new))


@pytest.mark.system
@pytest.mark.parametrize("seed", range(24))
def test_patch_turns_a_large_file_into_the_new_one(tmp_path, seed):
    dice = random.Random(seed)
    words = ["", *map(str, range([2, 50, 10**5][seed % 3]))]
    old = [f"{word}\n" for word in dice.choices(words, k=2000)]
    new = list(old)
    for _ in range([1, 3, 40, 900][seed % 4]):
        at = dice.choice([0, 1, len(new), dice.randrange(len(new)), dice.randrange(len(new))])
        new[at : at + dice.randrange(3)] = [f"{word}\n" for word in dice.choices(words, k=dice.randrange(3, 5))]
    (path := tmp_path / "f").write_text("".join(old))
    diff = diff_bytes(path.read_bytes(), "".join(new).encode())
    done = subprocess.run(["patch", "-F0", path], input=diff, text=True, capture_output=True, check=True)
    assert path.read_text() == "".join(new) and "offset" not in done.stdout


def test_only_the_changed_lines_of_a_long_file_are_marked():
    old, new = ("".join(f"{word if n % 2 else 'line'} {n}\n" for n in range(20_000)) for word in ("old", "new"))
    marks = [line[0] for line in diff_bytes(old.encode(), new.encode()).splitlines()[3:]]
    assert marks == [" ", "-", "+"] * 10_000


def test_changes_at_both_ends_of_a_long_file_are_two_hunks():
    middle = "".join(f"{n}\n" for n in range(30_000))
    lines = diff_bytes(f"a\n{middle}b\n".encode(), f"{middle}c\n".encode()).splitlines()[2:]
    assert [line for line in lines if line[0] != " "] == [
        "@@ -1,4 +1,3 @@",
        "-a",
        "@@ -29999,4 +29998,4 @@",
        "-b",
        "+c",
    ]


def test_latin_1_is_shown_as_its_letters():
    assert diff_bytes(b"", b"caf\xe9 \x81\n").endswith("+café \\x81\n")
