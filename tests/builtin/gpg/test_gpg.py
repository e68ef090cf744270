import pytest

from tests.support.servers import make_key, server

pytestmark = [pytest.mark.system, pytest.mark.platforms]


@pytest.fixture(scope="module")
def root():
    with server() as root:
        yield root


@pytest.fixture(scope="module")
def ann(root):
    return make_key(root, "ann")


@pytest.fixture(scope="module")
def bob(root, ann):
    fingerprint = make_key(root, "bob")
    root.sh("mkdir -p /sandbox/states; cat /tmp/ann.asc /tmp/bob.asc > /sandbox/states/both.asc")
    return fingerprint


def test_a_user_gets_only_the_named_key(root, ann, bob):
    root.sh("useradd -m deploy")
    arguments = {"user": "deploy", "source": ["salt://none.asc", "salt://both.asc"], "skip_keyserver": True}
    root.check_converges(("gpg.present", ann[-16:], arguments), holds="grep -qa ann@ /home/deploy/.gnupg/pubring.kbx")
    assert [key["fingerprint"] for key in root.call("gpg.list_keys", "deploy")] == [ann]
    assert root.sh("find /home/deploy ! -user deploy") == ""
    assert "has no key" in root.failure("gpg.present", bob, text=root.read("/tmp/ann.asc"))


def test_a_keyring_is_made_in_the_format_that_apt_reads_and_removed(root, ann):
    place = {"keyring": "/etc/ann.gpg", "gnupghome": "/tmp/none"}
    root.check_converges(
        ("gpg.present", ann, place | {"text": root.read("/tmp/ann.asc")}), holds="test -s /etc/ann.gpg"
    )
    assert ann in root.sh("gpg --homedir /tmp/maker --with-colons --show-keys /etc/ann.gpg")
    root.check_converges(("gpg.absent", ann, place | {"keyring_absent_if_empty": True}), holds="test ! -e /etc/ann.gpg")
    assert root.call("journal.undo", "last")["status"] == "undone"  # By gpg.restore_key.
    assert root.call("gpg.get_key", ann, **place)["uids"] == ["ann <ann@example.com>"]


def test_an_expired_key_fails_until_its_source_has_a_renewed_one(root):
    old = make_key(root, "old", "--faked-system-time 20200101T000000", life="1d")
    arguments = {"gnupghome": "/tmp/renewing", "source": "/tmp/old.asc", "skip_keyserver": True}
    root.call("gpg.import_key", filename="/tmp/old.asc", gnupghome="/tmp/renewing")
    assert "expired" in root.failure("gpg.present", old, **arguments)
    root.sh(f"export GNUPGHOME=/tmp/maker; gpg --batch --quick-set-expire {old} 1y; gpg --export {old} > /tmp/old.asc")
    assert root.state("gpg.present", old, **arguments)["changes"] == {old: {"refresh": True}}
    assert not root.state("gpg.present", old, **arguments)["changes"]
    root.call("journal.undo", "last")
    assert root.call("gpg.get_key", old, gnupghome="/tmp/renewing")["expired"]


def test_keys_come_from_a_server_on_loopback(root, ann, bob):
    root.sh(f"""
        mkdir -p /tmp/served/pks; cp /tmp/ann.asc /tmp/served/pks/lookup
        {root.python} -m http.server -d /tmp/served -b 127.0.0.1 11371 >/dev/null 2>&1 &
        until ss -ltn | grep -q :11371; do sleep 0.05; done
    """)
    place = {"gnupghome": "/tmp/fetching", "keyserver": "hkp://127.0.0.1:11371"}
    result = root.state("gpg.present", ann, **place)
    assert result["changes"] == {ann: {"added": True}}, result["comment"]
    assert "already exists" in root.call("gpg.receive_keys", keys=ann, **place)["message"][0]
    assert "Cannot receive" in root.failure("gpg.present", bob, **place)
    assert root.state("gpg.present", bob, source="/tmp/bob.asc", **place)["changes"] == {bob: {"added": True}}


def test_a_key_pair_signs_and_decrypts(root, ann):
    root.set_pillar({"gpg_passphrase": "open sesame"})
    root.sh("mkdir -m 700 /tmp/pair; echo s2k-count 65536 > /tmp/pair/gpg-agent.conf")
    home = {"gnupghome": "/tmp/pair"}
    locked = home | {"use_passphrase": True}
    own = root.call("gpg.create_key", key_length=2048, name_email="me@example.com", **locked)["fingerprint"]
    assert root.call("gpg.list_secret_keys", **home) == [root.call("gpg.get_secret_key", own, **home)]
    signed = root.call("gpg.sign", text="pay 1", **locked)
    assert root.call("gpg.verify", signed, signed_by_all=[own], **home)["key_id"] == own[-16:]
    for text, signers in ((signed.replace("pay 1", "pay 9"), None), (signed, [ann])):
        assert root.call("gpg.verify", text, signed_by_any=signers, **home)["res"] is False
    sealed = root.call("gpg.encrypt", recipients=own, text="line\nother", bare=True, **home)
    assert root.call("gpg.decrypt", text=sealed, **locked) == {"res": True, "comment": "line\nother"}
    public = root.call("gpg.export_key", own, bare=True, **home)
    assert [key["fingerprint"] for key in root.call("gpg.read_key", text=public)] == [own]
    root.call("gpg.trust_key", own, trust_level="marginally", **home)
    assert root.call("gpg.get_key", own, **home)["ownerTrust"] == "Marginally Trusted"
    assert "secret key" in root.failure("gpg.absent", own, **home)
    assert root.call("gpg.delete_key", own, delete_secret=True, **home)["res"]
    assert root.call("gpg.list_keys", **home) == []


@pytest.mark.parametrize("trust", ["not_trusted", "unknown"])
def test_undoing_a_change_of_trust_keeps_the_secret_key(root, ann, trust):
    home = {"gnupghome": "/tmp/maker"}
    assert root.state("gpg.present", ann, trust=trust, **home)["changes"] == {ann: {"trust": trust}}
    assert not root.state("gpg.present", ann, trust=trust, **home)["changes"]
    assert root.call("journal.undo", "last")["status"] == "undone"
    assert root.call("gpg.get_secret_key", ann, **home)["ownerTrust"] == "Ultimately Trusted"


def test_a_key_that_is_named_twice_does_not_count_as_two(root, ann, bob):
    place = {"keyring": "/tmp/both.gpg", "gnupghome": "/tmp/none"}
    root.call("gpg.import_key", filename="/sandbox/states/both.asc", **place)
    result = root.state("gpg.absent", "ann", keys=[ann, ann[-16:]], keyring_absent_if_empty=True, **place)
    assert (result["result"], result["changes"]) == (True, {"deleted": [ann]})
    assert [key["fingerprint"] for key in root.call("gpg.list_keys", **place)] == [bob]
