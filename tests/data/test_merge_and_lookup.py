import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.data.lookup import traverse
from natron.data.merge import STRATEGIES, clone, deep_copy, merge
from natron.data.versions import compare_versions
from natron.data.yamlex import load_yamlex
from natron.errors import ArgumentError

keys = st.sampled_from("abc")
values = st.recursive(st.integers(0, 3), lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner))
mappings = st.dictionaries(keys, values)


@pytest.mark.parametrize(
    ("strategy", "merge_lists", "merged"),
    [
        ("smart", False, {"l": [2, 1], "m": {"x": 1, "y": 2}}),
        ("recurse", True, {"l": [1, 2], "m": {"x": 1, "y": 2}}),
        ("overwrite", False, {"l": [2, 1], "m": {"y": 2}}),
        ("aggregate", False, {"l": [2, 1], "m": {"y": 2}}),
        ("list", False, {"l": [[1], [2, 1]], "m": [{"x": 1}, {"y": 2}]}),
    ],
)
def test_strategies(strategy, merge_lists, merged):
    assert merge({"l": [1], "m": {"x": 1}}, {"l": [2, 1], "m": {"y": 2}}, strategy, merge_lists) == merged


def test_aggregate_joins_what_both_sides_tag():
    base, update = (load_yamlex(f"m: !aggregate {{k{n}: 1, l: !aggregate [{n}]}}") for n in (1, 2))
    assert merge(base, update, "aggregate") == {"m": {"k1": 1, "k2": 1, "l": [1, 2]}}


def test_an_unknown_strategy_is_refused():
    with pytest.raises(ArgumentError, match="recurse"):
        merge({}, {}, "recursive")


@given(mappings, mappings, st.sampled_from(STRATEGIES), st.booleans())
def test_merging_changes_neither_side(base, update, strategy, merge_lists):
    before = copy.deepcopy((base, update))
    merge(base, update, strategy, merge_lists)
    assert (base, update) == before


@given(mappings, mappings, st.booleans())
def test_merging_again_changes_nothing(base, update, merge_lists):
    once = merge(base, update, merge_lists=merge_lists)
    assert merge(once, update, merge_lists=merge_lists) == once


def test_clone_keeps_aliases_and_deep_copy_parts_them():
    shared = [1]
    cloned, copied = clone([shared, shared]), deep_copy([shared, shared])
    assert cloned[0] is cloned[1] is not shared
    assert copied[0] is not copied[1]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("a:b", None),
        ("a:80", "http"),
        ("l:0", "x"),
        ("l:-1:k", 1),
        ("l:k", 1),
        ("l:9", "-"),
        ("a:80:0", "-"),
        ("", "-"),
    ],
)
def test_traverse(key, value):
    assert traverse({"a": {"b": None, 80: "http"}, "l": ["x", {"k": 1}]}, key, "-") == value


@pytest.mark.parametrize(("older", "newer"), [("1.9", "1.10"), ("1.2", "1.2.1"), ("1.0a", "1.0b"), (2, "10")])
def test_versions(older, newer):
    assert [compare_versions(*pair) for pair in ((older, newer), (newer, older), (older, older))] == [-1, 1, 0]
