import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.config import Config
from natron.errors import ConfigError, LimitError, LinkError
from natron.wire.frames import MAX_FRAME, FrameReader, Hello, Reply, check_hello, frame, pack, unpack
from natron.wire.masters import master_addresses

TEXT = st.text(st.characters(), max_size=5)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT | st.binary(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT | st.integers(), inner, max_size=3),
    max_leaves=8,
)


@given(st.lists(VALUES, max_size=4), st.integers(1, 9))
def test_messages_survive_however_the_stream_is_cut(values, step):
    stream = b"".join(frame(Reply(1, value)) for value in values)
    reader, received = FrameReader(), []
    for start in range(0, len(stream), step):
        reader.feed(stream[start : start + step])
        received += [message.value for message in reader]
    assert received == values


def test_undecodable_output_and_huge_numbers_travel_unchanged():
    value = {"caf\udce9": [1 << 80, -(1 << 80), "é"]}
    assert unpack(pack(value)) == value


@given(st.binary(min_size=1, max_size=40))
def test_noise_is_one_message_or_a_link_error(body):
    reader = FrameReader()
    reader.feed(len(body).to_bytes(4) + body)
    try:
        messages = list(reader)
    except LinkError as error:
        assert "Malformed" in error.message
    else:
        assert len(messages) == 1


def test_an_oversized_frame_is_refused_from_its_header():
    reader = FrameReader()
    reader.feed((MAX_FRAME + 1).to_bytes(4))
    with pytest.raises(LimitError):
        list(reader)


def test_a_value_that_contains_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(LimitError):
        pack(loop)


def test_another_protocol_is_named():
    with pytest.raises(LinkError, match="Natron 9, which speaks protocol 7"):
        check_hello(Hello(7, "9"))


def addresses(master):
    return master_addresses(Config({"master": master, "master_port": 4506}, "minion", None))


@pytest.mark.parametrize(
    ("master", "expected"),
    [("hq", ("hq", 4506)), ("hq:99", ("hq", 99)), ("::1", ("::1", 4506)), ("[::1]:99", ("::1", 99))],
)
def test_master_addresses(master, expected):
    assert addresses(master) == [expected]


def test_a_bad_port_is_named():
    with pytest.raises(ConfigError, match="hq:http"):
        addresses("hq:http")
