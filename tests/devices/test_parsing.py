import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.devices import configtree
from natron.devices.addresses import as_mac
from natron.errors import LimitError

TREES = st.recursive(st.just({}), lambda below: st.dictionaries(st.sampled_from(["a", "b c", "d"]), below, max_size=3))


@given(TREES, st.sampled_from(["\n", "\r\n", "\n!\n"]), st.sampled_from([" ", "   ", "\t"]))
def test_a_tree_survives_any_spelling(tree, end, indent):
    lines = [indent * (len(line) - len(line.lstrip())) + line.lstrip() for line, _ in configtree.walk(tree)]
    assert configtree.parse("\ufeff" + end.join(lines)) == tree
    assert (configtree.difference(tree, tree), configtree.difference(tree, {})) == ({}, tree)


def test_endless_nesting_is_refused():
    with pytest.raises(LimitError, match="Line 65"):
        configtree.parse("\n".join(" " * depth + "x" for depth in range(2000)))


def test_mac_addresses():
    spellings = ["0200.5e00.00ab", "02-00-5E-00-00-AB", "02:00:5e:00:00:ab", "02005e0000ab", "0200-5e00-00ab"]
    assert set(map(as_mac, spellings)) == {"02:00:5E:00:00:AB"}
    assert set(map(as_mac, ["192.168.100.200", "Ethernet0001", "0200.5e00.00ag", None])) == {None}
