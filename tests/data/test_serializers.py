import pytest

from natron.data.serializers import FORMATS, deserialize, serialize
from natron.errors import ArgumentError, RenderError


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_reads_back_what_it_writes(format):
    data = {"name": "é b"} if format == "keyvalue" else {"section": {"name": "é b"}}
    assert deserialize(format, serialize(format, data)) == data


@pytest.mark.parametrize("format", sorted(FORMATS.keys() - {"keyvalue"}))
def test_broken_text_is_a_render_error(format):
    with pytest.raises(RenderError):
        deserialize(format, b"{[\xc1" if format == "msgpack" else "{[")


def test_yaml_is_sorted_and_escaped_as_salt_writes_it():
    assert serialize("yaml", {"z": [1], "a": "é"}, default_flow_style=False) == 'a: "\\xE9"\nz:\n- 1'


def test_other_programs_yaml_is_standard():
    assert deserialize("yaml", b"\xef\xbb\xbfmode: 010\r\n") == {"mode": 8}


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(ArgumentError, match="toml"):
        serialize("xml", {})
