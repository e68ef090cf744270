from dataclasses import replace

import pytest

from tests.support.chroot import DebianRoot
from tests.support.contract import Example, check_contract, examples

pytestmark = pytest.mark.system

KEY, SIGNER = "/etc/ca.key", {"signing_private_key": "/etc/ca.key", "signing_cert": "/etc/ca.crt"}
PEM = "-----BEGIN X509 CRL----- AAAA -----END X509 CRL-----"


def x509(function, old="", **arguments):
    setup = "rm -rf /etc/pki" + f"; mkdir /etc/pki; cp {old} /etc/pki/file" * bool(old)
    shown_by, label = "cksum /etc/pki/* 2>/dev/null || true", "replaced" * bool(old)
    return Example(f"x509.{function}", "/etc/pki/file", arguments | {"makedirs": True}, setup, shown_by, label=label)


EXAMPLES = [
    x509("private_key_managed", algo="ec"),
    x509("private_key_managed", KEY, algo="ed25519"),
    x509("certificate_managed", private_key=KEY, CN="www", **SIGNER),
    x509("certificate_managed", "/etc/ca.crt", private_key=KEY, CN="www", **SIGNER),
    x509("csr_managed", private_key=KEY, CN="www"),
    x509("crl_managed", revoked=[{"serial_number": 1}], **SIGNER),
    x509("pem_managed", text=PEM),
    replace(x509("", algo="ed25519"), function="ssh_pki.private_key_managed"),
    replace(x509("", public_key_source=KEY), function="ssh_pki.public_key_managed"),
    replace(
        x509("", private_key=KEY, signing_private_key=KEY, cert_type="host", valid_principals="www"),
        function="ssh_pki.certificate_managed",
    ),
]


@pytest.fixture(scope="module")
def root():
    with DebianRoot() as root:
        root.call("x509.create_private_key", algo="ec", path=KEY)
        root.call("x509.create_certificate", signing_private_key=KEY, CN="Test CA", path="/etc/ca.crt")
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)
