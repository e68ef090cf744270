"""Each damaged file of a minion's keys is named, and mended where that is safe."""

import ssl
import time
from pathlib import Path

import pytest

from natron.config.load import load_config
from natron.errors import ConfigError, RefusedError
from natron.wire import certificates
from natron.wire.credentials import Credentials
from natron.wire.tls import Identity, TlsSession, server_context

KEY, AUTHORITY = certificates.new_authority()


@pytest.fixture
def opts(sandbox):
    return load_config("minion", str(sandbox.config_dir))


@pytest.fixture
def pki(opts, monkeypatch):
    monkeypatch.setattr("natron.wire.credentials._examine", lambda name, *pems: getattr(certificates, name)(*pems))
    private, public = certificates.new_key()
    folder = Path(opts.paths.ensure(opts.paths.pki))
    certificate = certificates.minion_certificate(KEY, AUTHORITY, "box", public, 1)
    files = {"minion.pem": private, "minion.pub": public, "minion.crt": certificate, "authority.crt": AUTHORITY}
    for name, text in (files | {"format": "1"}).items():
        (folder / name).write_text(text)
    return folder


def one_letter_off(path):
    lines = path.read_text().splitlines(keepends=True)
    lines[-3] = lines[-3][:9] + ("B" if lines[-3][9] == "A" else "A") + lines[-3][10:]
    path.write_text("".join(lines))


DAMAGE = [lambda path: path.write_bytes(b""), lambda path: path.write_bytes(bytes(200)), one_letter_off]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_private_key_is_named_and_never_replaced(opts, pki, damage):
    damage(pki / "minion.pem")
    left = (pki / "minion.pem").read_bytes()
    with pytest.raises(ConfigError, match=r"minion\.pem, is damaged"):
        Credentials(opts).check_key()
    assert (pki / "minion.pem").read_bytes() == left


@pytest.mark.parametrize("damage", [*DAMAGE, Path.unlink])
def test_a_public_key_is_made_again_from_the_private_one(opts, pki, damage):
    public = (pki / "minion.pub").read_text()
    damage(pki / "minion.pub")
    credentials = Credentials(opts)
    credentials.check_key()
    assert credentials.public_key() == public


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_authority_is_replaced_only_by_the_one_that_signed_the_certificate(opts, pki, damage):
    damage(pki / "authority.crt")
    credentials = Credentials(opts)
    if credentials.authorities:
        assert "authority.crt is damaged" in credentials.distrust("hq").message
    assert not credentials.authorities
    with pytest.raises(ConfigError, match=r"authority\.crt is damaged"):
        credentials.pin(certificates.new_authority()[1])
    credentials.pin(AUTHORITY)
    assert credentials.authorities == AUTHORITY


def test_a_damaged_certificate_is_asked_for_again(opts, pki):
    (pki / "minion.crt").write_bytes(bytes(500))
    credentials = Credentials(opts)
    with pytest.raises(RefusedError, match=r"minion\.crt is damaged"):
        credentials.tls(certified=True)
    assert not credentials.has_certificate


def test_only_a_higher_number_is_a_later_format(opts, pki, caplog):
    (pki / "format").write_bytes(b"\0")
    Credentials(opts)
    assert "format is damaged" in caplog.text
    assert (pki / "format").read_text() == "1"
    (pki / "format").write_text("2")
    with pytest.raises(ConfigError, match="later Natron"):
        Credentials(opts)


def test_no_certificate_starts_by_a_clock_and_an_expired_one_names_nobody(opts, pki, tmp_path):
    (pair := tmp_path / "server.pem").write_text(certificates.master_pair(KEY, AUTHORITY))
    server = TlsSession(server_context(str(pair), str(pair), AUTHORITY))
    client = TlsSession(Credentials(opts).tls(certified=True))
    client.shake_hands()
    for sender, receiver in [(client, server), (server, client)] * 2:
        list(receiver.decrypt(sender.take_output()))
    assert server.identity().minion_id == "box"
    shown = server._ssl.getpeercert()
    assert ssl.cert_time_to_seconds(shown["notBefore"]) == 0
    assert Identity.of(shown | {"notAfter": time.strftime("%b %d %H:%M:%S 2001 GMT")}) is None
