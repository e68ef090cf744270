import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.errors import LimitError, NatronError
from natron.master.salt_gateway import codec
from natron.master.salt_gateway.crypto import PrivateKey, PublicKey, SharedKey
from natron.master.salt_gateway.framing import MsgpackStream, Zmtp
from natron.wire import salt_keys
from tests.support.salt_minions import GREETING, private_pem, zmtp_frame

LIMIT = 1000
envelopes = st.lists(st.dictionaries(st.sampled_from(["enc", "load", "id"]), st.binary(max_size=300)), max_size=5)
cuts = st.integers(1, 100)


def zmtp():
    return Zmtp(lambda data: None, b"ROUTER")


def stream():
    return MsgpackStream(lambda data: None)


def messages(framing, data, step):
    for start in range(0, len(data), step):
        framing.feed(data[start : start + step])
        while message := framing.take(LIMIT):
            yield message.envelope
        assert framing.held <= LIMIT + 9


@given(envelopes, cuts)
def test_messages_are_the_same_however_the_bytes_are_cut(sent, step):
    frames = b"".join(zmtp_frame(b"\x04PING\0\0", 4) + b"\x01\x00" + zmtp_frame(codec.pack(each)) for each in sent)
    maps = b"".join(codec.pack({"head": {"mid": 1}, "body": each}) for each in sent)
    assert list(messages(zmtp(), GREETING + frames, step)) == list(messages(stream(), maps, step)) == sent


@given(st.lists(st.tuples(st.integers(0, 400), st.binary(max_size=9))), st.binary(max_size=300), cuts)
def test_damaged_traffic_is_read_or_refused_and_nothing_else(damage, noise, step):
    envelope = {"enc": "aes", "load": b"x" * 300}
    for framing, sound in (
        (zmtp(), GREETING + b"\x01\x00" + zmtp_frame(codec.pack(envelope))),
        (stream(), codec.pack({"head": {}, "body": envelope})),
    ):
        data = bytearray(sound)
        for position, replacement in damage:
            data[position : position + len(replacement)] = replacement
        with contextlib.suppress(NatronError):
            assert len(list(messages(framing, bytes(data) + noise, step))) <= len(data + noise)


@pytest.mark.parametrize(
    ("framing", "start"),
    [(zmtp, GREETING + b"\x02" + (1 << 62).to_bytes(8)), (stream, b"\x81\xa4body\xdb\x7f\xff\xff\xff" + bytes(LIMIT))],
)
def test_a_long_message_is_refused_before_it_has_come(framing, start):
    with pytest.raises(LimitError):
        list(messages(framing(), start, 50))


@pytest.mark.parametrize(
    ("subscription", "has_topic"), [(b"\x04\x0a\x09SUBSCRIBE", False), (b"\x00\x0a\x01broadcast", True)]
)
def test_a_topic_goes_only_to_a_minion_that_filters(subscription, has_topic):
    written = []
    framing = Zmtp(written.append, b"PUB")
    assert list(messages(framing, GREETING + subscription, 7)) == []
    framing.publish(b"job")
    assert (framing.is_subscribed, written[-1]) == (True, b"\x01\x09broadcast" * has_topic + b"\x00\x03job")


@given(st.binary(max_size=100))
def test_only_the_key_that_sealed_a_message_opens_it(data):
    key = SharedKey()
    assert key.open(key.seal(data)) == data
    assert key.open(SharedKey().seal(data)) is key.open(data) is None


@given(st.binary(max_size=64))
def test_bytes_survive_being_taken_for_text(data):
    assert codec.binary(codec.unpack(codec.pack(data))) == data


def test_salts_own_extensions_and_large_numbers():
    assert codec.unpack(b"\xc7\x18\x4e20260102T03:04:05.000006") == "2026-01-02T03:04:05.000006"
    assert codec.unpack(b"\xc7\x04\x4f\x92\xa1a\x07") == 7
    assert codec.unpack(codec.pack({1: 1 << 70})) == {1: str(1 << 70)}


def test_a_bare_signature_holds_only_for_its_message_and_key():
    key, other = (PrivateKey(salt_keys.private_key(private_pem(name))) for name in "ab")
    signature = key.sign_bare(b"salt")
    assert key.sign_bare(b"salt") == signature
    assert PublicKey(key.public_pem).has_signed_bare(b"salt", signature)
    assert not PublicKey(key.public_pem).has_signed_bare(b"malt", signature)
    assert not PublicKey(other.public_pem).has_signed_bare(b"salt", signature)
