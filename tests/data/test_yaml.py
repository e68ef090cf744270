import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from natron.data.yamlex import load_yamlex
from natron.data.yamlio import Ordered, dump_yaml, load_yaml, outline_yaml
from natron.errors import Position, RenderError

scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=12)
keys = st.text("abz-:#<01 é", max_size=5)
documents = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0644", 644),
        ("00", 0),
        ("089", "089"),
        ("-010", -8),
        ("0x1F", 31),
        ("0o17", "0o17"),
        ("1_000", 1000),
        ("12:30", 750),
        ("1.10", 1.1),
        ("1e3", "1e3"),
        ("2021-03-04", "2021-03-04"),
        ("Yes", True),
        ("y", "y"),
        ("~", None),
        ("None", "None"),
        ("!!str 5", "5"),
        ("!!binary YQ==", b"a"),
    ],
)
def test_scalars(text, value):
    assert repr(load_yaml(f"key: {text}")["key"]) == repr(value)


def test_own_keys_beat_merged_ones_and_the_first_base_wins():
    data = load_yaml("a: &a {x: 1, y: 1}\nb: &b {x: 2, z: 2}\nc: {y: 3, <<: [*a, *b]}")
    assert data["c"] == {"x": 1, "y": 3, "z": 2}


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a: 1\nb: 2\na: hunter2", 3, "Conflicting ID 'a'"),
        ("a: 1\nb: hunter2: x", 2, "quote a value"),
        ("a:\n\tb: hunter2", 2, "not tabs"),
        ("a: 1\nb: 'hunter2\nc: 3\n", 2, "Close the quote"),
        ("a: *hunter2", 1, "starts with *"),
        ("a: !hunter2 x", 1, "starts with !"),
        ("a: !!python/object/apply:os.getcwd []", 1, "unknown tag"),
        ("a: 1\nb: hunter2\x07", 2, "control character"),
        ("a: 1\n---\nb: hunter2", 2, "second document"),
        ("[" * 200, 1, "nested more than"),
    ],
)
def test_errors_give_the_line_and_no_value(text, line, words):
    with pytest.raises(RenderError) as caught:
        load_yaml(text, "x.sls")
    assert caught.value.position == Position("x.sls", line)
    assert words in str(caught.value)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("load", [load_yaml, load_yamlex])
def test_alias_bombs_are_refused(load):
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 30)]
    with pytest.raises(RenderError, match="aliases expand"):
        load("\n".join(["a0: &a0 [x]", *levels]))


def test_aliases_cannot_nest_past_the_limit():
    with pytest.raises(RenderError, match="nested more than"):
        load_yaml("\n".join(["a0: &a0 [x]", *(f"a{n}: &a{n} [*a{n - 1}]" for n in range(1, 200))]))


@given(documents, st.sampled_from([True, False, None]))
def test_what_is_written_reads_back_here_and_in_pyyaml(data, flow_style):
    text = dump_yaml(data, default_flow_style=flow_style)
    assert load_yaml(text) == data == yaml.safe_load(text)


@given(st.text("ab:- \n[]{},&*!|>'\"#?<%0.\t", max_size=30))
def test_any_text_loads_or_gives_a_render_error(text):
    try:
        load_yaml(text)
    except RenderError as error:
        assert error.position.line
    else:
        assert outline_yaml(text).line >= 1


def test_ordered_mappings_keep_their_order_and_plain_ones_are_sorted():
    assert dump_yaml([Ordered(z=1, a=2).copy(), {"z": 1, "a": 2}]) == "- {z: 1, a: 2}\n- {a: 2, z: 1}\n"


def test_outline_finds_keys_items_and_merged_keys():
    outline = outline_yaml("base: &b\n  x: 1\nsite:\n  <<: *b\n  80:\n    - a\n    - b\n")
    assert [outline.line_of(path) for path in (["site", "x"], ["site", 80, 1], ["site", "absent"])] == [2, 7, 3]


def test_yamlex_joins_tagged_values_and_lets_others_repeat():
    text = """
    a: !aggregate 1
    a: !aggregate [2]
    b: !aggregate {x: 1}
    b: !aggregate {y: 2}
    c: 1
    c: 2
    !aggregate d: 1
    !aggregate d: 2
    e: !aggregate [1]
    !reset e: !aggregate [3]
    """
    assert load_yamlex(text) == {"a": [1, 2], "b": {"x": 1, "y": 2}, "c": 2, "d": [1, 2], "e": [3]}
