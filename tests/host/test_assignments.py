"""Files of shell assignments."""

from hypothesis import given

from natron.host.assignments import read_assignments, with_assignment
from tests.support.tables import WORD, table_files


@given(table_files(b"vm.a = 1", b"vm.b=2 # two"), WORD)
def test_assignments(before, value):
    after = with_assignment(before, "vm.b", value)
    assert read_assignments(after) == read_assignments(before) | {"vm.b": value}
    assert with_assignment(after, "vm.b", value) == after and after.count(b"#") == before.count(b"#")


def test_a_quoted_value_may_hold_a_comment_mark():
    assert with_assignment(b'A="x # y" # z\nB= # none\n', "A", "1") == b"A=1 # z\nB= # none\n"
