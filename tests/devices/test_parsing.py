import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.builtin.net.timing import moment, seconds_in
from natron.devices import configtree
from natron.devices.addresses import as_mac
from natron.errors import ArgumentError, LimitError

TREES = st.recursive(st.just({}), lambda below: st.dictionaries(st.sampled_from(["a", "b c", "d"]), below, max_size=3))


@given(TREES, st.sampled_from(["\n", "\r\n", "\n!\n"]), st.sampled_from([" ", "   ", "\t"]))
def test_a_tree_survives_any_spelling(tree, end, indent):
    lines = [indent * (len(line) - len(line.lstrip())) + line.lstrip() for line, _ in configtree.walk(tree)]
    assert configtree.parse("\ufeff" + end.join(lines)) == tree
    assert (configtree.difference(tree, tree), configtree.difference(tree, {})) == ({}, tree)


def test_endless_nesting_is_refused():
    with pytest.raises(LimitError, match="Line 65"):
        configtree.parse("\n".join(" " * depth + "x" for depth in range(2000)))


@given(st.integers(0, 99), st.integers(1, 99), st.sampled_from(["", " "]))
def test_lengths_of_time(hours, minutes, gap):
    assert seconds_in(f"{hours}h{gap}{minutes}M") == seconds_in(60 * hours + minutes) == 3600 * hours + 60 * minutes


@pytest.mark.parametrize("span", ["", "0m", "-5", "1.5h", "5x", "h", "9" * 99])
def test_what_is_no_length_of_time(span):
    with pytest.raises(ArgumentError):
        seconds_in(span)


def test_a_time_of_day_is_its_next_occurrence():
    noon = datetime.datetime(2030, 1, 10, 12).timestamp()
    assert (moment("13:20", noon) - noon, moment("1am", noon) - noon) == (80 * 60, 13 * 3600)
    with pytest.raises(ArgumentError, match="is not after"):
        moment("2030-01-09 23:00", noon)


def test_mac_addresses():
    spellings = ["0200.5e00.00ab", "02-00-5E-00-00-AB", "02:00:5e:00:00:ab", "02005e0000ab", "0200-5e00-00ab"]
    assert set(map(as_mac, spellings)) == {"02:00:5E:00:00:AB"}
    assert set(map(as_mac, ["192.168.100.200", "Ethernet0001", "0200.5e00.00ag", None])) == {None}
