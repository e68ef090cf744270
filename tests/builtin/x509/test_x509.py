"""Keys, certificates, requests and revocation lists, checked by the openssl program."""

import subprocess

import pytest

from natron.errors import ArgumentError
from natron.wire.fleet import Fleet
from tests.support.fleet import RunningFleet

pytestmark = pytest.mark.system

AUTHORITY = {"CN": "Test  CA", "O": "Exämple", "basicConstraints": "critical, CA:TRUE, pathlen:1", "days_valid": 999}
AUTHORITY |= {"keyUsage": ["critical", "keyCertSign", "cRLSign"], "subjectKeyIdentifier": "hash"}


def openssl(*words):
    done = subprocess.run(["openssl", *map(str, words)], capture_output=True, text=True)
    return done.stdout + done.stderr


def converge(sandbox, function, path, **arguments):
    """Take a state through a dry run, a real run and a second run, and give the real run's changes."""
    before = path.read_bytes() if path.exists() else None
    predicted = sandbox.state(function, path, test=True, **arguments)
    assert predicted["result"] is None, predicted
    assert (path.read_bytes() if path.exists() else None) == before
    applied = sandbox.state(function, path, **arguments)
    assert (applied["result"], applied["changes"]) == (True, predicted["changes"]), applied
    again = sandbox.state(function, path, **arguments)
    assert (again["result"], again["changes"]) == (True, {}), again
    return applied["changes"]


@pytest.fixture
def signer(sandbox):
    key, certificate = str(sandbox.work / "ca.key"), str(sandbox.work / "ca.crt")
    sandbox.call("x509.create_private_key", algo="ec", path=key)
    sandbox.call("x509.create_certificate", signing_private_key=key, path=certificate, **AUTHORITY)
    return {"signing_private_key": key, "signing_cert": certificate}


@pytest.fixture
def key(sandbox):
    sandbox.call("x509.create_private_key", algo="ed25519", path=str(sandbox.work / "www.key"))
    return str(sandbox.work / "www.key")


def test_a_key_is_private_and_is_never_lost_by_accident(sandbox):
    path, state = sandbox.work / "pki/www.key", "x509.private_key_managed"
    assert converge(sandbox, state, path, algo="ec", makedirs=True) == {"created": str(path)}
    public = openssl("pkey", "-in", path, "-pubout")
    assert path.stat().st_mode & 0o777 == 0o400
    assert converge(sandbox, state, path, passphrase="sesame") == {"passphrase": True}
    assert openssl("pkey", "-in", path, "-pubout", "-passin", "pass:sesame") == public
    assert "passphrase is wrong" in sandbox.state(state, path, passphrase="other")["comment"]
    path.chmod(0o644)
    assert converge(sandbox, state, path, passphrase="sesame") == {"mode": "0400"}
    assert converge(sandbox, state, path, passphrase="sesame", keysize=384) == {"keysize": 384}
    converge(sandbox, state, path, overwrite=True)
    assert "2048 bit" in openssl("pkey", "-in", path, "-text", "-noout")


def test_bits_is_the_older_name_of_keysize(sandbox, tmp_path):
    converge(sandbox, "x509.private_key_managed", tmp_path / "old.key", algo="ec", bits=384)
    assert sandbox.call("x509.get_private_key_size", str(tmp_path / "old.key")) == 384
    made = sandbox.call("x509.create_private_key", "ec", bits=384)
    assert sandbox.call("x509.get_private_key_size", made) == 384


def test_a_certificate_has_a_full_life(sandbox, signer, key):
    path, state = sandbox.work / "www.crt", "x509.certificate_managed"
    wanted = signer | {"private_key": key, "CN": "www", "days_valid": 30, "extendedKeyUsage": "serverAuth"}
    wanted |= {
        "subjectAltName": ["DNS:*.bücher.example", {"ip": "192.0.2.1"}],
        "authorityKeyIdentifier": "keyid,issuer:always",
    }
    converge(sandbox, state, path, **wanted)
    checks = ("-purpose", "sslserver", "-verify_hostname", "a.xn--bcher-kva.example")
    assert openssl("verify", "-CAfile", signer["signing_cert"], *checks, path) == f"{path}: OK\n"
    serial = openssl("x509", "-in", path, "-noout", "-serial")
    wanted["append_certs"] = [signer["signing_cert"]]
    assert converge(sandbox, state, path, **wanted) == {"additional_certs": True}
    assert openssl("x509", "-in", path, "-noout", "-serial") == serial
    wanted |= {"days_remaining": 40, "days_valid": 90}
    assert converge(sandbox, state, path, **wanted) == {"expiration": True}
    wanted |= {"subjectAltName": "DNS:other", "CN": "other"}
    assert converge(sandbox, state, path, **wanted) == {
        "subject_name": "CN=other",
        "extensions": {"added": [], "changed": ["subjectAltName"], "removed": []},
    }
    sandbox.call("x509.create_private_key", algo="ec", path=key)
    assert converge(sandbox, state, path, **wanted) == {"private_key": True}
    path.write_text("damaged")
    assert converge(sandbox, state, path, **wanted) == {"replaced": str(path)}
    assert sandbox.call("x509.verify_signature", str(path), signer["signing_cert"])
    assert not sandbox.call("x509.verify_signature", str(path))


@pytest.mark.parametrize(
    ("encoding", "command"),
    [
        ("pkcs7_pem", "pkcs7 -print_certs"),
        ("pkcs7_der", "pkcs7 -print_certs -inform der"),
        ("pkcs12", "pkcs12 -nokeys -passin pass:sesame"),
    ],
)
def test_other_encodings(sandbox, signer, key, encoding, command):
    path = sandbox.work / "bundle"
    packing = {"encoding": encoding, "pkcs12_passphrase": "sesame", "append_certs": signer["signing_cert"]}
    converge(sandbox, "x509.certificate_managed", path, private_key=key, CN="www", **packing, **signer)
    assert openssl(*command.split(), "-in", path).count("BEGIN CERTIFICATE") == 2


def test_every_extension_reads_back(sandbox, signer, key):
    extensions = {
        "authorityInfoAccess": ("OCSP;URI:http://ocsp.example.com/", "OCSP - URI:http://ocsp.example.com/"),
        "crlDistributionPoints": (
            [{"fullname": "URI:http://example.com/a.crl", "reasons": ["keyCompromise"]}],
            "Key Compromise",
        ),
        "certificatePolicies": (
            {"critical": True, "1.2.3.4": ["https://example.com/cps", {"text": "Note"}]},
            "Text: Note",
        ),
        "nameConstraints": ("permitted;IP:192.168.0.0/255.255.0.0,excluded;email:.com", "IP:192.168.0.0/255.255.0.0"),
        "policyConstraints": ("requireExplicitPolicy:3", "Require Explicit Policy:3"),
        "issuerAltName": ("email:ca@example.com,issuer:copy", "email:ca@example.com"),
        "inhibitAnyPolicy": (1, "Inhibit Any Policy"),
        "noCheck": (True, "OCSP No Check"),
        "tlsfeature": ("status_request", "status_request"),
    }
    path, given = sandbox.work / "all.crt", {name: value for name, (value, _) in extensions.items()}
    converge(sandbox, "x509.certificate_managed", path, private_key=key, subject="CN=a,MAIL=a@b.c", **signer, **given)
    text = openssl("x509", "-in", path, "-noout", "-text")
    assert [shown for _, shown in extensions.values() if shown not in text] == []
    assert sandbox.call("x509.read_certificate", str(path))["extensions"].keys() == extensions.keys()


def test_a_certificate_is_described_from_any_form(sandbox, signer):
    path = signer["signing_cert"]
    described = sandbox.call("x509.read_certificate", path)
    assert described["subject_hash"].replace(":", "").lower() == openssl("x509", "-in", path, "-noout", "-hash").strip()
    assert described["extensions"]["basicConstraints"] == {"critical": True, "ca": True, "pathlen": 1}
    text = sandbox.call("x509.encode_certificate", path)
    saved = sandbox.write("work/saved.crt", ("\ufeff" + text.replace("\n", "\r\n").strip()).encode())
    for form in (str(saved), text.replace("\n", " "), sandbox.call("x509.encode_certificate", path, "der")):
        assert sandbox.call("x509.read_certificate", form) == described
    assert [sandbox.call("x509.expires", path, days) for days in (998, 1000)] == [False, True]
    converge(sandbox, "x509.pem_managed", sandbox.work / "copy.crt", text=(text * 2).replace("\n", " "))
    assert (sandbox.work / "copy.crt").read_text() == text * 2


def test_a_request_is_signed_and_then_revoked(sandbox, signer, key):
    request, certificate, crl = (sandbox.work / name for name in ("www.csr", "www.crt", "ca.crl"))
    converge(sandbox, "x509.csr_managed", request, private_key=key, CN="www", subjectAltName="DNS:www")
    assert "verify OK" in openssl("req", "-in", request, "-verify", "-noout")
    converge(sandbox, "x509.certificate_managed", certificate, csr=str(request), **signer)
    verify = ("verify", "-CAfile", signer["signing_cert"], "-CRLfile", crl, "-crl_check", "-verify_hostname", "www")
    listing = signer | {"extensions": {"cRLNumber": "auto"}}
    converge(sandbox, "x509.crl_managed", crl, revoked=[], **listing)
    assert "OK" in openssl(*verify, certificate)
    revoked = [
        {"certificate": str(certificate), "extensions": {"CRLReason": "keyCompromise"}},
        {"serial_number": "01:02"},
    ]
    assert len(converge(sandbox, "x509.crl_managed", crl, revoked=revoked, **listing)["revocations"]["added"]) == 2
    assert "certificate revoked" in openssl(*verify, certificate)
    assert sandbox.call("x509.read_crl", str(crl))["extensions"]["cRLNumber"]["value"] == 2


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"keyUsage": "keyCertSing"}, "keyCertSing"),
        ({"subjectAltName": "www.example.com"}, "DNS:example.com"),
        ({"subjectAltName": [{"dns": "a", "ip": "192.0.2.1"}]}, "not one name"),
        ({"subjectAltName": {"dns": ["a", "b"]}}, "not one name"),
        ({"C": "Norway"}, "subject"),
        ({"not_after": "soon"}, "soon"),
        ({"subjectAltname": "DNS:a"}, "subjectAltName"),
        ({"digest": "md5"}, "sha256"),
    ],
)
def test_a_bad_value_is_named(sandbox, signer, key, wrong, named):
    with pytest.raises(ArgumentError, match=named):
        sandbox.call("x509.create_certificate", private_key=key, **signer, **wrong)


def test_an_authority_signs_for_the_minions_and_on_the_terms_of_its_policy(tmp_path, sandbox, signer, key):
    policy = signer | {"minions": "www* and not L@www2", "O": "Fixed", "basicConstraints": "CA:false", "days_valid": 10}
    policy |= {"copypath": str(sandbox.work / "issued"), "prepend_cn": True}
    policies = {"www": [policy], "mail": policy | {"minions": "mail*"}}
    path = sandbox.work / "www.crt"
    asked = {"ca_server": "ca", "private_key": key, "CN": "../www", "O": "Mine", "basicConstraints": "CA:true"}
    asked["not_after"] = "2999-01-01 00:00:00"
    access = {"peer": {".*": ["x509.sign_remote_certificate"]}, "peer_run": {"ca": ["match.compound_matches"]}}
    with RunningFleet(tmp_path / "fleet", **access) as fleet:
        fleet.add("ca", x509_signing_policies=policies)
        fleet.add("www1")

        def apply(policy):
            returned = fleet.run(
                "www1", "state.single", "x509.certificate_managed", str(path), signing_policy=policy, **asked
            )
            return next(iter(returned.value.values()))

        assert "www1 may not use" in apply("mail")["comment"]
        namesake = Fleet(fleet.link, {"user": "mail1", "acl": ["x509.*"]})
        answer = namesake.returns("ca", "x509.sign_remote_certificate", ["mail", {}, True], timeout=60)["ca"].value
        assert answer["data"] is None and "no minion published this job" in answer["errors"][0]
        assert [apply("www")["changes"] for _ in range(2)] == [{"created": str(path)}, {}]
    issued = sandbox.call("x509.read_certificate", str(path))
    assert (issued["subject"], issued["extensions"]["basicConstraints"]["ca"]) == (
        {"O": "Fixed", "CN": "../www"},
        False,
    )
    assert sandbox.call("x509.expires", str(path), 11)
    assert [copy.read_text() for copy in (sandbox.work / "issued").iterdir()] == [path.read_text()]


def test_a_request_cannot_name_the_authoritys_files(sandbox, signer, key):
    sandbox.set_pillar({"x509_signing_policies": {"open": signer}})
    for request in ({"public_key": key}, {"private_key": key}):
        answer = sandbox.call("x509.sign_remote_certificate", "open", request)
        assert answer["errors"] and answer["data"] is None
    assert list(sandbox.call("x509.get_signing_policy", "open")) == ["signing_cert"]


def test_a_dry_run_sees_that_a_new_key_needs_a_new_certificate(sandbox, key):
    sls = f"""
        key: {{x509.private_key_managed: [{{name: {key}}}, {{algo: ALGO}}, {{encoding: der}}]}}
        crt: {{x509.certificate_managed: [{{name: {key}.crt}}, {{signing_private_key: {key}}}, {{CN: www}}]}}
    """
    sandbox.state("x509.certificate_managed", f"{key}.crt", signing_private_key=key, CN="www")
    for algo, reissued in (("ed25519", False), ("ec", True)):
        predicted, applied = (sandbox.apply(sls.replace("ALGO", algo), test=test) for test in (True, False))
        assert (predicted["crt"]["result"] is None, bool(applied["crt"]["changes"])) == (reissued, reissued)


def test_a_key_that_shares_a_file_with_its_certificate_is_kept(sandbox, key):
    public, path = openssl("pkey", "-in", key, "-pubout"), sandbox.work / "www.key"
    for name in ("first", "second"):
        converge(sandbox, "x509.certificate_managed", path, signing_private_key=key, CN=name)
    sandbox.call("x509.create_certificate", signing_private_key=key, CN="third", path=key)
    assert "would be lost" in sandbox.state("x509.csr_managed", path, private_key=key, encoding="der")["comment"]
    converge(sandbox, "x509.private_key_managed", path, passphrase="sesame")
    assert openssl("pkey", "-in", key, "-pubout", "-passin", "pass:sesame") == public
    assert "third" in openssl("x509", "-in", key, "-noout", "-subject")


def test_a_forgotten_signing_cert_does_not_give_a_certificate_for_the_signers_key(sandbox, signer, key):
    given = {"private_key": key, "signing_private_key": signer["signing_private_key"], "CN": "www"}
    assert "signing_cert" in sandbox.state("x509.certificate_managed", f"{key}.crt", **given)["comment"]


def test_functions_for_keys_and_requests(sandbox, signer, key):
    public = openssl("pkey", "-in", key, "-pubout")
    locked = sandbox.write("work/locked.key", sandbox.call("x509.encode_private_key", key, passphrase="sesame"))
    assert openssl("pkey", "-in", locked, "-pubout", "-passin", "pass:sesame") == public
    assert sandbox.call("x509.get_public_key", str(locked), "sesame") == public
    request = str(sandbox.work / "www.csr")
    sandbox.call("x509.create_csr", key, path=request, CN="www", subjectAltName="DNS:www")
    assert openssl("req", "-in", request, "-noout", "-pubkey") == public
    described = sandbox.call("x509.read_csr", request)
    assert (described["subject"], described["extensions"]["subjectAltName"]["value"]) == ({"CN": "www"}, ["DNS:www"])
    owners = [sandbox.call("x509.verify_private_key", key, each) for each in (request, signer["signing_cert"])]
    assert owners == [True, False]


def test_functions_for_certificates_and_revocation_lists(sandbox, signer, key):
    authority, old, crl = signer["signing_cert"], str(sandbox.work / "old.crt"), str(sandbox.work / "ca.crl")
    dates = {"not_before": "2001-01-01", "not_after": "2002-01-01"}
    sandbox.call("x509.create_certificate", private_key=key, CN="old", path=old, **dates, **signer)
    assert sandbox.call("x509.expired", old) == {"path": old, "cn": "old", "expired": True}
    assert [sandbox.call("x509.will_expire", authority, days)["will_expire"] for days in (998, 1000)] == [False, True]
    found = sandbox.call("x509.read_certificates", f"{sandbox.work}/*")
    assert {path: each["subject"]["CN"] for path, each in found.items()} == {authority: "Test  CA", old: "old"}
    sandbox.call("x509.create_crl", revoked=[{"serial_number": "0A:0B"}], path=crl, **signer)
    text = openssl("crl", "-in", crl, "-CAfile", authority, "-noout", "-text")
    assert "verify OK" in text and "Serial Number: 0A0B" in text
    assert [sandbox.call("x509.verify_crl", crl, each) for each in (authority, old)] == [True, False]


def test_functions_for_pem_text(sandbox, signer, key):
    private, certificate = ((sandbox.work / name).read_text() for name in ("www.key", "ca.crt"))
    path = sandbox.work / "both.pem"
    sandbox.call("x509.write_pem", private.replace("\n", " "), str(path))
    sandbox.call("x509.write_pem", certificate, str(path), overwrite=False)
    assert (path.read_text(), path.stat().st_mode & 0o777) == (private + certificate, 0o600)
    assert sandbox.call("x509.get_pem_entry", str(path), "CERTIFICATE") == certificate.encode()
    assert sandbox.call("x509.get_pem_entries", f"{sandbox.work}/*.pem") == {str(path): private.encode()}


@pytest.mark.parametrize(
    ("fixed", "asked"),
    [
        ({"O": "Fixed"}, {"organizationName": "Mine"}),
        ({"subject": {"O": "Fixed"}}, {"subject": {"O": "Mine", "organizationName": "Mine"}}),
    ],
)
def test_another_spelling_does_not_override_a_policy(sandbox, signer, key, fixed, asked):
    sandbox.set_pillar({"x509_signing_policies": {"www": signer | fixed}})
    request = asked | {"public_key": sandbox.call("x509.get_public_key", key)}
    issued = sandbox.call("x509.sign_remote_certificate", "www", request)["data"]
    assert sandbox.call("x509.read_certificate", issued)["subject"] == {"O": "Fixed"}


def test_a_list_of_minions_is_not_taken_for_a_glob(sandbox, signer):
    sandbox.set_pillar({"x509_signing_policies": {"www": signer | {"minions": ["www1"]}}})
    assert "one glob or compound" in sandbox.call("x509.sign_remote_certificate", "www", {})["errors"][0]


def test_a_certificate_from_a_clock_that_was_ahead_is_issued_again(sandbox, signer, key):
    path, wanted = sandbox.work / "www.crt", signer | {"private_key": key, "CN": "www", "noCheck": False}
    converge(sandbox, "x509.certificate_managed", path, not_before="2090-01-01", not_after="2091-01-01", **wanted)
    assert converge(sandbox, "x509.certificate_managed", path, **wanted) == {"not_before": True}
    assert openssl("verify", "-CAfile", signer["signing_cert"], path) == f"{path}: OK\n"
    assert "No Check" not in openssl("x509", "-in", path, "-noout", "-text")


def test_no_key_of_a_revocation_is_dropped(sandbox, signer):
    listed = sandbox.call("x509.create_crl", revoked=[{"serial_number": 1, "reason": "superseded"}], **signer)
    assert "Superseded" in openssl("crl", "-in", sandbox.write("work/ca.crl", listed), "-noout", "-text")
    with pytest.raises(ArgumentError, match="revocation_date"):
        sandbox.call("x509.create_crl", revoked=[{"serial_number": 1, "revokation_date": "2020-01-01"}], **signer)


@pytest.mark.parametrize("passphrase", [None, "sesame"])
def test_a_certificate_does_not_replace_a_key_in_der(sandbox, signer, key, passphrase):
    path = sandbox.work / "other.key"
    sandbox.call("x509.create_private_key", "ec", passphrase=passphrase, encoding="der", path=str(path))
    failed = sandbox.state("x509.certificate_managed", path, private_key=key, CN="www", **signer)
    assert "private key, which would be lost" in failed["comment"]


def test_another_encoding_of_a_key_does_not_drop_its_certificate(sandbox, key):
    sandbox.call("x509.create_certificate", signing_private_key=key, CN="www", path=key)
    failed = sandbox.state("x509.private_key_managed", key, encoding="der")
    assert "certificate, which would be lost" in failed["comment"]


def test_a_friendly_name_is_kept(sandbox, signer, key):
    path, wanted = sandbox.work / "www.p12", signer | {"private_key": key, "CN": "www", "encoding": "pkcs12"}
    converge(sandbox, "x509.certificate_managed", path, pkcs12_friendlyname="old", **wanted)
    changes = converge(sandbox, "x509.certificate_managed", path, pkcs12_friendlyname="new", **wanted)
    assert changes == {"pkcs12_friendlyname": "new"}
    assert "friendlyName: new" in openssl("pkcs12", "-in", path, "-nokeys", "-passin", "pass:")
