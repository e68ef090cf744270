"""`pkgrepo` on real apt, with a signed repository served inside the root."""

import pytest

from tests.support.chroot import RELEASES, DebianRoot
from tests.support.packages import build_deb, index_debs

pytestmark = pytest.mark.system

SERVER = "http://127.0.0.1:8000"
LINE = f"deb {SERVER}/debs ./"
LIST = "/etc/apt/sources.list.d/site.list"
OFFERED = "apt-cache policy signed | grep 'Candidate: 1.0'"


@pytest.fixture(scope="module", params=RELEASES)
def served(request):
    with DebianRoot(release=request.param) as root:
        build_deb(root, "signed", "1.0")
        index_debs(root)
        root.sh(f"""
            gpg --batch --passphrase '' --quick-generate-key tests@example.org ed25519 sign never
            gpg --clearsign -o /srv/debs/InRelease /srv/debs/Release
            mkdir -p /sandbox/states /srv/pks
            gpg --armor --export | tee /sandbox/states/key.asc /srv/pks/lookup > /srv/key.asc
            {root.python} -m http.server -d /srv -b 127.0.0.1 8000 >/dev/null 2>&1 &
            until ss -ltn | grep -q :8000; do sleep 0.05; done
        """)
        yield root


@pytest.fixture
def root(served):
    served.sh("rm -f /etc/apt/sources.list.d/* /etc/apt/trusted.gpg.d/127* /etc/apt/keyrings/*; apt-get update")
    return served


def fingerprint(root):
    return root.sh("gpg --list-keys --with-colons | grep ^fpr | cut -d: -f10")


def test_a_repository_has_a_full_life(root):
    line = f"deb [signed-by=/etc/apt/keyrings/site.gpg] {SERVER}/debs ./"
    settings = {"file": LIST, "key_url": "salt://key.asc", "aptkey": False, "humanname": "Site", "gpgcheck": 1}
    root.check_life_cycle(
        ("pkgrepo.managed", line, settings),
        holds=f"{OFFERED} && test -s /etc/apt/keyrings/site.gpg",
        drift="rm /etc/apt/keyrings/site.gpg",
        absent=("pkgrepo.absent", line, {"file": LIST}),
        exists=OFFERED,
    )


def test_a_key_comes_from_a_key_server_and_goes_by_its_id(root):
    key = fingerprint(root)
    settings = {"file": LIST, "keyid": key, "keyserver": "hkp://127.0.0.1:8000"}
    root.check_converges(("pkgrepo.managed", LINE, settings), holds=OFFERED)
    root.check_converges(
        ("pkgrepo.absent", LINE, {"keyid": key[-16:]}), holds="ls /etc/apt/trusted.gpg.d/127*", after=False
    )
    with root.unaltered():
        result = root.state("pkgrepo.managed", LINE, **settings | {"keyid": "A" * 40})
    assert result["result"] is False and "does not hold the key" in result["comment"]


def test_a_key_is_added_listed_and_removed_by_itself(root):
    key = fingerprint(root)
    root.write(LIST, f"{LINE}\n")
    assert root.call("pkg.add_repo_key", "salt://key.asc") and root.succeeds(f"apt-get update; {OFFERED}")
    assert root.call("pkg.get_repo_keys")[key[-16:]]["uid"] == "tests@example.org"
    assert root.call("pkg.add_repo_key", keyserver="hkp://127.0.0.1:8000", keyid=key, keyfile="site.asc")
    assert root.call("pkg.get_repo_keys", keydir="/etc/apt/keyrings")[key[-16:]]["file"].endswith("site.asc")
    assert root.call("pkg.del_repo_key", keyid=key) and key[-16:] not in root.call("pkg.get_repo_keys")


def test_deb822_with_an_armored_key_then_an_install_in_the_same_run(root):
    root.set_pillar({"key": root.read("/srv/key.asc")})
    results = root.apply(f"""
        repo:
          pkgrepo.managed:
            - name: {LINE}
            - file: /etc/apt/sources.list.d/site.sources
            - signedby: /etc/apt/keyrings/site.asc
            - key_text: {{{{ pillar.key | json }}}}
            - refresh_db: False
        signed: {{pkg.installed: []}}
    """)
    assert results["signed"]["changes"] == {"signed": {"old": "", "new": "1.0"}}, results
    root.sh("dpkg --purge signed")


def test_other_lines_stay_unless_the_file_is_cleaned(root):
    others = b"# mine\r\n#deb http://old.example.org/debian stable main\r\n"
    root.write(LIST, others)
    settings = {"file": LIST, "key_url": f"{SERVER}/key.asc", "allow_insecure_key": True, "comments": "ours"}
    root.check_converges(("pkgrepo.managed", LINE, settings), holds=OFFERED)
    assert root.read_bytes(LIST) == others + f"{LINE} # ours\r\n".encode()
    root.check_converges(("pkgrepo.managed", LINE, settings | {"enabled": False}), holds=OFFERED, after=False)
    root.check_converges(("pkgrepo.managed", LINE, settings | {"clean_file": True}), holds=OFFERED)
    assert root.read(LIST) == f"{LINE} # ours\n"


def test_a_repository_that_apt_rejects_is_taken_back_without_showing_its_password(root):
    result = root.state("pkgrepo.managed", "deb http://me:hunter22@127.0.0.1:8000/debs ./", file=LIST)
    assert result["result"] is False and "is not signed" in result["comment"]
    assert not root.succeeds(f"test -e {LIST}") and "hunter22" not in str(result)


@pytest.mark.parametrize(
    ("name", "settings", "reason"),
    [
        ("nginx", {}, "is not an apt source"),
        (f"deb {SERVER} stable", {}, "names no component"),
        (LINE, {"key_url": f"{SERVER}/key.asc"}, "plain HTTP"),
        (LINE, {"key_text": "hello"}, "does not give an OpenPGP public key"),
        (LINE, {"file": "/etc/apt/sources.list.d/site"}, "apt would ignore the file"),
        ("x", {"ppa": "nginx/stable"}, "this is Debian"),
    ],
)
def test_bad_input_changes_nothing(served, name, settings, reason):
    with served.unaltered():
        result = served.state("pkgrepo.managed", name, **settings)
    assert result["result"] is False and reason in result["comment"]


def test_a_ppa_and_comps_become_a_source_line(root):
    root.configure(grains={"os": "Ubuntu", "oscodename": "noble"})
    result = root.state(
        "pkgrepo.managed", "x", ppa="me/tools", comps="main,extra", key_url="salt://key.asc", refresh=False
    )
    root.configure(grains={})
    assert result["result"], result
    written = root.read("/etc/apt/sources.list.d/me-ubuntu-tools-noble.list")
    assert written == "deb https://ppa.launchpadcontent.net/me/tools/ubuntu noble main extra\n"
    root.sh("rm /etc/apt/sources.list.d/me-*")


SHARED = """
    # Ours
    Types: deb
    URIs: http://a.example/ubuntu
    Suites: noble noble-updates
    Components: main restricted universe
    Signed-By: /etc/apt/keyrings/system.gpg
"""


def test_a_component_of_a_shared_stanza_is_there_already_and_goes_alone(root):
    root.write("/etc/apt/sources.list.d/system.sources", SHARED)
    line = "deb http://a.example/ubuntu noble {}".format
    targets = (
        "apt-get indextargets --no-release-info --format '$(RELEASE)/$(COMPONENT)' 'Identifier: Packages' | sort -u"
    )
    before = set(root.sh(targets).split())
    with root.unaltered():
        assert root.state("pkgrepo.managed", line("universe"), refresh=False)["changes"] == {}
    assert root.state("pkgrepo.managed", line("universe"), refresh=False, disabled=True)["changes"]
    assert root.state("pkgrepo.managed", line("multiverse"), refresh=False, file=LIST)["changes"]
    assert set(root.sh(targets).split()) ^ before == {"noble/universe", "noble/multiverse"}


def test_a_key_at_a_new_url_is_fetched_and_a_shared_keyring_keeps_its_keys(root):
    root.sh("""
        export GNUPGHOME=$(mktemp -d)
        gpg --batch --passphrase '' --quick-generate-key second@example.org ed25519 sign never
        gpg --export > /srv/second.gpg
    """)
    how = {"signedby": "/etc/apt/keyrings/site.gpg", "allow_insecure_key": True, "refresh": False, "file": LIST}
    owners = "gpg --show-keys /etc/apt/keyrings/site.gpg | grep -o '[a-z]*@' | xargs"
    for line, key, expected in [
        (LINE, "second.gpg", "second@"),
        (LINE, "key.asc", "tests@"),
        ("deb http://b.example ./", "second.gpg", "tests@ second@"),
    ]:
        assert root.state("pkgrepo.managed", line, key_url=f"{SERVER}/{key}", **how)["changes"]
        assert root.sh(owners) == expected
    unreachable = root.state("pkgrepo.managed", LINE, key_url=f"{SERVER}/gone", **how)
    assert unreachable["result"] is True and "could not be compared" in unreachable["warnings"][0]
