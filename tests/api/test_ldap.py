"""Logins against a real slapd on loopback."""

import socket
import subprocess

import ldap3
import pytest

from natron.cli.demo.playground import free_port
from natron.errors import CommandError, ConfigError
from natron.master.logins.ldap import groups_if_valid, standing
from natron.wire.certificates import self_signed
from tests.support.master import RunningMaster, until

pytestmark = pytest.mark.system

BASE = "dc=example,dc=org"
PEOPLE = f"ou=People,{BASE}"
ENTRIES = f"""
dn: {BASE}
objectClass: domain
dc: example

dn: {PEOPLE}
objectClass: organizationalUnit
ou: People

dn: ou=Groups,{BASE}
objectClass: organizationalUnit
ou: Groups

dn: uid=ann,{PEOPLE}
objectClass: inetOrgPerson
cn: Ann
sn: A
uid: ann
userPassword: right

dn: uid=o\\2Cb (x),{PEOPLE}
objectClass: inetOrgPerson
cn: Odd
sn: O
uid: o,b (x)
seeAlso: cn=C# Devs\\2C East,ou=Groups,{BASE}
userPassword: right

dn: cn=ops,ou=Groups,{BASE}
objectClass: posixGroup
cn: ops
gidNumber: 4000
memberUid: ann

dn: cn=admins,ou=Groups,{BASE}
objectClass: groupOfNames
cn: admins
member: uid=ann,{PEOPLE}
"""
SEARCH = {"filter": "uid={{ username }}", "binddn": f"cn=reader,{BASE}", "bindpw": "reads"}
DIRECT = {"binddn": f"uid={{{{username}}}},{PEOPLE}"}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    root, port, tls_port = tmp_path_factory.mktemp("slapd"), free_port(), free_port()
    for name, pem in zip(("key", "crt"), self_signed(["localhost", "127.0.0.1"]), strict=True):
        (root / name).write_text(pem)
    (root / "conf").write_text(
        "".join(f"include /etc/ldap/schema/{name}.schema\n" for name in ("core", "cosine", "nis", "inetorgperson"))
        + f"TLSCertificateFile {root}/crt\nTLSCertificateKeyFile {root}/key\nallow bind_anon_dn\n"
        + f"modulepath /usr/lib/ldap\nmoduleload back_mdb\ndatabase mdb\ndirectory {root}\nsuffix {BASE}\n"
        + f"rootdn cn=reader,{BASE}\nrootpw reads\n"
    )
    subprocess.run(["/usr/sbin/slapadd", "-f", root / "conf"], input=ENTRIES.lstrip().encode(), check=True)
    urls = f"ldap://127.0.0.1:{port} ldaps://127.0.0.1:{tls_port}"
    with subprocess.Popen(["/usr/sbin/slapd", "-d", "0", "-f", root / "conf", "-h", urls]) as slapd:

        def listening():
            assert slapd.poll() is None, "slapd exited"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", tls_port)) == 0

        def opts(**settings):
            usual = {"server": "127.0.0.1", "port": tls_port if settings.get("tls") else port, "basedn": BASE}
            return {f"auth.ldap.{key}": value for key, value in (usual | settings).items()}

        try:
            until(listening)
            opts.certificate = str(root / "crt")
            yield opts
        finally:
            slapd.terminate()


@pytest.mark.parametrize("way", [SEARCH, DIRECT, {"filter": "(uid={{ username }})"}])
def test_only_the_users_own_password_works(directory, way):
    opts = directory(**way)
    assert groups_if_valid(opts, "ann", "right") == ["ops"]
    assert groups_if_valid(opts, "o,b (x)", "right") == []
    for user, password in (("ann", "wrong"), ("ann", "reads"), ("ann", ""), ("an*", "right"), ("nobody", "right")):
        assert groups_if_valid(opts, user, password) is None


@pytest.mark.parametrize(
    "layout",
    [
        {"groupclass": "groupOfNames", "accountattributename": "member"},
        {"group_filter": f"(member=uid={{{{ username }}}},{PEOPLE})"},
        {"activedirectory": True, "groupclass": "groupOfNames", "accountattributename": "uid"},
    ],
)
def test_groups_in_other_layouts(directory, layout):
    assert groups_if_valid(directory(**SEARCH, **layout), "ann", "right") == ["admins"]


@pytest.mark.parametrize("way", ["tls", "starttls"])
def test_the_servers_certificate_is_verified(directory, way):
    settings = SEARCH | {way: True}
    assert groups_if_valid(directory(**settings, ca_file=directory.certificate), "ann", "right") == ["ops"]
    assert groups_if_valid(directory(**settings, no_verify=True), "ann", "right") == ["ops"]
    with pytest.raises(CommandError, match="certificate"):
        groups_if_valid(directory(**settings), "ann", "right")


@pytest.mark.parametrize(("change", "cause"), [({"filter": ""}, "must hold"), ({"bindpw": "no"}, "refuses")])
def test_a_wrong_setting_is_not_a_wrong_password(directory, change, cause):
    with pytest.raises(ConfigError, match=cause):
        groups_if_valid(directory(**SEARCH | change), "ann", "reads")


def test_a_master_gives_a_groups_permissions(directory, tmp_path):
    with RunningMaster(tmp_path, external_auth={"ldap": {"ops%": ["@wheel"]}}, **directory(**SEARCH)) as master:
        assert "Accepted Keys" in master.cli("key", "-L", "--auth", "ldap", stdin="ann\nright\n").stdout
        assert "no permissions" in master.cli("key", "-L", "--auth", "ldap", stdin="o,b (x)\nright\n").stderr


def test_a_group_may_have_any_valid_name(directory):
    assert groups_if_valid(directory(**SEARCH, groupattribute="seeAlso"), "o,b (x)", "right") == ["C# Devs, East"]


@pytest.mark.parametrize("way", [SEARCH, DIRECT])
def test_a_users_standing_moves_with_the_password(directory, way):
    opts = directory(**way)
    before = standing(opts, "ann")
    assert before.groups == ["ops"] and standing(opts, "nobody") is None
    with ldap3.Connection(f"127.0.0.1:{opts['auth.ldap.port']}", SEARCH["binddn"], SEARCH["bindpw"]) as manager:
        for password, is_same in (("other", False), ("right", True)):
            assert manager.modify(f"uid=ann,{PEOPLE}", {"userPassword": [(ldap3.MODIFY_REPLACE, [password])]})
            assert (standing(opts, "ann") == before) is is_same
