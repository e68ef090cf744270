"""OpenSSH's keys and certificates, as ssh-keygen reads them."""

import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from natron.errors import NatronError
from tests.support.fleet import RunningFleet

pytestmark = pytest.mark.system


def keygen(*arguments):
    return subprocess.check_output(["ssh-keygen", *map(str, arguments)], text=True)


@pytest.fixture
def ca(sandbox):
    keygen("-qt", "ed25519", "-N", "", "-f", path := str(sandbox.work / "ca"))
    return path


@pytest.fixture
def key(sandbox):
    sandbox.call("ssh_pki.create_private_key", "ec", path=(path := str(sandbox.work / "key")))
    return path


def test_a_key_is_kept_when_it_gains_a_passphrase(sandbox, ca):
    public = sandbox.call("ssh_pki.get_public_key", ca)
    assert sandbox.state("ssh_pki.private_key_managed", ca, passphrase="open word")["changes"] == {"passphrase": True}
    assert keygen("-yP", "open word", "-f", ca).strip() == public
    assert "needs a passphrase" in sandbox.state("ssh_pki.private_key_managed", ca)["comment"]
    assert sandbox.state("ssh_pki.public_key_managed", f"{ca}.pub", public_key_source=public)["changes"] == {}
    assert "would be lost" in sandbox.state("ssh_pki.public_key_managed", ca, public_key_source=public)["comment"]
    with pytest.raises(NatronError, match="exists"):
        sandbox.call("ssh_pki.create_private_key", path=ca)


@pytest.mark.parametrize(
    "change",
    [
        {"cert_type": "host"},
        {"key_id": "other"},
        {"extensions": {"permit-pty": False}},
        {"critical_options": {}},
        {"serial_number": 7},
        {"ttl": "2h"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_certificate_is_issued_again_only_when_it_differs(sandbox, ca, key, change):
    path = sandbox.work / "key-cert.pub"
    given = {"private_key": key, "signing_private_key": ca, "cert_type": "user", "valid_principals": ["ann"]}
    given |= {"ttl": "60d", "extensions": {"permit-pty": True}, "critical_options": {"force-command": "date"}}
    assert sandbox.state("ssh_pki.certificate_managed", path, **given)["changes"] == {"created": str(path)}
    assert keygen("-Lf", path).split("Principals:")[1].split() == [
        *("ann", "Critical", "Options:", "force-command", "date", "Extensions:", "permit-pty")
    ]
    changes = [
        sandbox.state("ssh_pki.certificate_managed", path, **given | each)["changes"] for each in ({}, change, change)
    ]
    assert list(map(list, changes)) == [[], list(change), []]


def test_a_certificate_that_is_due_or_of_another_authority_is_replaced(sandbox, ca, key):
    given = {"public_key": f"{key}.pub", "signing_private_key": ca, "cert_type": "user", "valid_principals": "ann"}
    for signer, life, reason in (
        (ca, "+30m", "expiration"),
        (key, "+9h", "signing_private_key"),
        (ca, "forever", "ttl"),
    ):
        keygen("-qs", signer, "-I", "", "-n", "ann", "-O", "clear", "-V", f"always:{life}", f"{key}.pub")
        assert sandbox.call("ssh_pki.read_certificate", f"{key}-cert.pub")["valid_principals"] == ["ann"]
        assert sandbox.state("ssh_pki.certificate_managed", f"{key}-cert.pub", **given)["changes"] == {reason: True}


def test_a_later_end_is_granted_up_to_the_policys_limit(sandbox, ca, key):
    sandbox.set_pillar({"ssh_signing_policies": {"www": {"signing_private_key": ca, "max_ttl": "90d"}}})
    given = {"signing_policy": "www", "private_key": key, "cert_type": "host", "valid_principals": "www"}
    ends = [f"{datetime.now(UTC) + timedelta(days):%Y-%m-%d %H:%M:%S}" for days in (20, 40, 999)]
    results = [sandbox.state("ssh_pki.certificate_managed", f"{key}.crt", not_after=end, **given) for end in ends]
    assert [list(each["changes"]) for each in results] == [["created"], ["expiration"], []]


def test_a_policy_bounds_the_request(sandbox, ca, key):
    policy = {"signing_private_key": ca, "cert_type": "host", "allowed_valid_principals": ["www", "shop"], "ttl": "1h"}
    policy |= {"allowed_extensions": [], "critical_options": {"source-address": "192.0.2.1"}}
    sandbox.set_pillar({"ssh_signing_policies": {"www": policy}})
    public = sandbox.call("ssh_pki.get_public_key", key)

    def ask(**request):
        return sandbox.call("ssh_pki.sign_remote_certificate", "www", {"public_key": public, **request})

    greedy = {"cert_type": "user", "all_principals": True, "not_after": "2999-01-01 00:00:00"}
    greedy |= {"extensions": {"permit-pty": True}, "critical_options": {"source-address": False}}
    issued = sandbox.call("ssh_pki.read_certificate", ask(**greedy)["data"])
    assert (issued["cert_type"], issued["valid_principals"], issued["extensions"]) == ("host", ["www", "shop"], {})
    assert issued["critical_options"] == policy["critical_options"]
    assert issued["not_after"] <= f"{datetime.now(UTC) + timedelta(hours=1):%Y-%m-%d %H:%M:%S}"
    assert "none of the principals" in ask(valid_principals=["mail"])["errors"][0]
    assert "not name a file" in ask(public_key=ca)["errors"][0]
    assert ca not in str(sandbox.call("ssh_pki.get_signing_policy", "www"))
    with pytest.raises(NatronError, match="Give 'valid_principals'"):
        sandbox.call("ssh_pki.create_certificate", signing_private_key=ca, public_key=public, cert_type="user")


def test_another_minion_signs(sandbox, ca, key, tmp_path):
    policy = {"signing_private_key": ca, "cert_type": "host", "minions": "www*", "copypath": str(tmp_path / "issued")}
    policies, path = {"www": policy, "mail": policy | {"minions": "mail*"}}, sandbox.work / "www.crt"
    with RunningFleet(tmp_path / "fleet", peer={".*": ["ssh_pki.sign_remote_certificate"]}) as fleet:
        fleet.add("ca", ssh_signing_policies=policies)
        fleet.add("www1")

        def apply(policy):
            asked = {"ca_server": "ca", "signing_policy": policy, "private_key": key, "valid_principals": ["www1"]}
            [result] = fleet.run(
                "www1", "state.single", "ssh_pki.certificate_managed", str(path), **asked
            ).value.values()
            return result

        assert "www1 may not use" in apply("mail")["comment"]
        assert [apply("www")["changes"] for _ in range(2)] == [{"created": str(path)}, {}]
    assert [copy.read_text() for copy in (tmp_path / "issued").iterdir()] == [path.read_text()]
