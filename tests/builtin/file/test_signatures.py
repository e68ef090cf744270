import subprocess

import pytest

from tests.support.chroot import DEBIAN_13, DebianRoot

SIGN = {
    "ed25519": ("-algorithm ed25519", "pkeyutl -sign -rawin -inkey {0}.key -in pay -out {0}.sig"),
    "ecdsa": ("-algorithm ec -pkeyopt ec_paramgen_curve:P-256", "dgst -sha256 -sign {0}.key -out {0}.sig pay"),
    "rsa": ("-algorithm rsa", "dgst -sha256 -sigopt rsa_padding_mode:pss -sign {0}.key -out {0}.sig pay"),
}


@pytest.mark.parametrize("kind", SIGN)
def test_a_signature_by_a_bare_key(sandbox, kind):
    folder = sandbox.write("states/pay", b"pay" * 400_000).parent
    for key, (making, signing) in (("a", SIGN[kind]), ("b", SIGN["ed25519"])):
        script = f"genpkey {making} -out {key}.key", f"pkey -in {key}.key -pubout -out {key}.pub", signing.format(key)
        for line in script:
            subprocess.run(["openssl", *line.split()], cwd=folder, check=True, capture_output=True)
    a, b = str(folder / "a.pub"), str(folder / "b.pub")

    def accepted(signature, **signers):
        arguments = {"source": "salt://pay", "signature": signature, "sig_backend": "asymmetric", **signers}
        return sandbox.state("file.managed", sandbox.work / "f", **arguments)["result"]

    assert not accepted("salt://a.sig", signed_by_any=b)
    assert not accepted("salt://a.sig", signed_by_all=[a, b])
    assert not accepted("salt://a.sig") and not accepted(None, signed_by_any=a)
    assert not (sandbox.work / "f").exists()
    assert accepted("salt://a.sig", signed_by_any=[b, a])
    assert accepted(["salt://a.sig", "salt://b.sig"], signed_by_all=[a, b])


@pytest.mark.system
@pytest.mark.parametrize("release", [None, pytest.param(DEBIAN_13, marks=pytest.mark.platforms)])
def test_a_keyring_is_all_that_is_trusted(release):
    with DebianRoot("keyboxd", release=release) if release else DebianRoot() as root:
        root.sh("mkdir -m 700 /root/.gnupg /tmp/vendor; echo pay > /srv/pay")
        if release:
            root.write("/root/.gnupg/common.conf", "use-keyboxd\n")
        for name, home in (("other", "/root/.gnupg"), ("vendor", "/tmp/vendor")):
            root.sh(f"""
                gpg --homedir {home} --batch --passphrase '' --quick-gen-key {name} ed25519
                gpg --homedir {home} --batch -o /srv/{name}.sig --detach-sign /srv/pay
            """)
        root.sh("gpg --homedir /tmp/vendor --export > /srv/vendor.gpg")
        arguments = {"source": "/srv/pay", "keyring": "/srv/vendor.gpg"}
        assert root.state("file.managed", "/srv/f", signature="/srv/other.sig", **arguments)["result"] is False
        assert root.state("file.managed", "/srv/f", signature="/srv/vendor.sig", **arguments)["result"] is True
