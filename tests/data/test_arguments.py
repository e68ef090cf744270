import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.data.arguments import parse_arguments, parse_value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1", 1),
        ("010", 10),
        ("1.5", 1.5),
        ("yes", True),
        ("None", None),
        ("~", None),
        ('"7"', "7"),
        ("{k: [1]}", {"k": [1]}),
    ],
)
def test_values_are_yaml(text, value):
    assert repr(parse_value(text)) == repr(value)


@pytest.mark.parametrize(
    "text",
    ["", "a: b", "- a", "ls #c", "{bad", "|", "*", "1_000", "1e3", "2020-01-02", "a\nb\n", "&a b", "[ -f x ] && y"],
)
def test_what_is_not_plainly_data_stays_as_typed(text):
    assert parse_value(text) == text


def test_keywords():
    words = ["a=1", "h.i=x=y", "l m=3", "n==4", "1a=2", "raw=007", "e=", 5, {"__kwarg__": True, "k": "1"}]
    assert parse_arguments(words, no_parse=["raw"]) == (
        ["l m=3", "n==4", "1a=2", 5],
        {"a": 1, "h.i": "x=y", "raw": "007", "e": "", "k": "1"},
    )


@given(st.text("ab1 :-[]{}#&*!|>'\"\n%=,"))
def test_any_word_gives_data(text):
    assert isinstance(parse_value(text), str | int | float | list | dict | None)


@given(st.dictionaries(st.text("ab #:", max_size=4), st.lists(st.integers() | st.booleans() | st.text("a#:'"))))
def test_json_arrives_unchanged(data):
    assert parse_arguments([f"pillar={json.dumps(data)}"]) == ([], {"pillar": data})
