import subprocess

import pytest

from natron.errors import ArgumentError, Missing


def openssl(*arguments):
    return subprocess.run(["openssl", *map(str, arguments)], check=True, capture_output=True, text=True).stdout


@pytest.mark.system
def test_an_authority_signs_what_openssl_accepts(sandbox):
    sandbox.configure(**{"ca.cert_base_path": str(sandbox.work)})
    assert sandbox.call("tls.cert_base_path") == str(sandbox.work) and not sandbox.call("tls.ca_exists", "shop")
    with pytest.raises(Missing):
        sandbox.call("tls.create_csr", "shop", CN="web")
    assert "Created CA" in sandbox.call("tls.create_ca", "shop", days=730, CN="Shop CA", O="Shop", emailAddress="a@b.c")
    sandbox.call("tls.create_csr", "shop", CN="web", subjectAltName=["DNS:web.example.com"])
    assert "Created Certificate" in sandbox.call("tls.create_ca_signed_cert", "shop", "web")
    assert "already exists" in sandbox.call("tls.create_ca_signed_cert", "shop", "web")
    authority, certificate = sandbox.call("tls.get_ca", "shop"), sandbox.call("tls.get_ca_signed_cert", "shop", "web")
    assert (authority, certificate) == (f"{sandbox.work}/shop/shop_ca_cert.crt", f"{sandbox.work}/shop/certs/web.crt")

    sandbox.call("tls.create_ca", "shop", CN="Shop CA", O="Shop", emailAddress="a@b.c", replace=True)
    checks = ("-x509_strict", "-purpose", "sslserver", "-verify_hostname", "web.example.com")
    assert openssl("verify", *checks, "-CAfile", authority, certificate).endswith("OK\n")
    key = sandbox.call("tls.get_ca_signed_key", "shop", "web")
    assert openssl("pkey", "-pubout", "-in", key) == openssl("x509", "-pubkey", "-noout", "-in", certificate)
    about = sandbox.call("tls.cert_info", certificate)
    assert (about["issuer"]["emailAddress"], about["subject_alt_names"]) == ("a@b.c", ["web.example.com"])
    assert about["fingerprint"] in openssl("x509", "-fingerprint", "-sha256", "-noout", "-in", certificate)

    sandbox.call("tls.create_pkcs12", "shop", "web", "open sesame")
    packed = sandbox.work / "shop/certs/web.p12"
    assert openssl("pkcs12", "-in", packed, "-passin", "pass:open sesame", "-nodes").count("-----BEGIN") == 3
    assert {path.stat().st_mode & 0o777 for path in (packed, *sandbox.work.rglob("*.key"))} == {0o600}


def test_a_self_signed_certificate_keeps_a_key_that_is_there(sandbox):
    make = {"days": 10, "cacert_path": str(sandbox.work)}
    sandbox.call("tls.create_self_signed_cert", **make)
    key, certificate = (sandbox.work / f"tls/certs/localhost.{ending}" for ending in ("key", "crt"))
    before = key.read_text()
    certificate.unlink()
    sandbox.call("tls.create_self_signed_cert", **make)
    assert key.read_text() == before
    assert sandbox.call("tls.get_expiration_date", str(certificate), "%Y").startswith("20")
    assert sandbox.state("tls.valid_certificate", certificate, weeks=1)["result"] is True
    assert "less than 14 days" in sandbox.state("tls.valid_certificate", certificate, weeks=2)["comment"]


def test_settings_and_bad_names(sandbox):
    assert sandbox.call("tls.get_extensions", "client")["csr"]["extendedKeyUsage"] == "clientAuth"
    template = "{% do salt['tls.set_ca_path']('/srv/ca') %}it: {test.nop: [name: {{ salt['tls.cert_base_path']() }}]}"
    assert sandbox.apply(template)["it"]["name"] == "/srv/ca"
    with pytest.raises(ArgumentError, match="name of a file"):
        sandbox.call("tls.create_self_signed_cert", CN="../x", cacert_path=str(sandbox.work))
