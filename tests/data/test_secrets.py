import difflib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from natron.data.sealing import Sealer
from natron.data.secret_calls import POSITIONS
from natron.data.secret_names import secrecy, word_set
from natron.data.secrets import MASK, Secrets, secrets_between
from natron.errors import CommandError
from natron.sdk.registry import REGISTRIES

TOKEN = "k3-Zq81xv"


def kept(data):
    return Secrets().learn(data).redact(data)


@pytest.mark.parametrize(
    "key",
    sorted(
        word_set(
            "password db_password PGPASSWORD apiKey X-Vault-Token client_secret mysql.pass private_key "
            "aws_secret_access_key password_hash secret_key_base passphrase bindpw Authorization password2 "
            "token_github secret_id"
        )
    ),
)
def test_a_value_under_a_secret_name_is_masked_wherever_it_stands(key):
    assert kept({key: TOKEN, "line": f"use {TOKEN}."}) == {key: MASK, "line": f"use {MASK}."}


@pytest.mark.parametrize(
    "data",
    [
        {"password_auth": True, "PasswordAuthentication": "no", "token_ttl": 3600, "max_tokens": 4096},
        {"password_file": "/etc/x1", "secret_name": "db-login-1", "private_key": "/etc/pki/web1.key"},
        {"password_encryption": "scram-sha-256", "proxy_pass": "backend1", "bypass": "cache1", "pass": 2},
        {"token_url": "https://example.org/1", "public_key": "AAAAB3Nza1", "key": "colour1", "PWD": "/home/a1"},
        {"passwd": {"old": "", "new": "1:4.13+dfsg1-1"}, "/etc/passwd": {"hash": "0123abcd"}},
        {"password": "sdb://vault/db", "secrets": {"path": "kv1/app", "ttl": "1h"}},
        {"password": {"min_length": 12, "complexity": "high"}},
        {"rotate_token": {"function": "saltutil.refresh_pillar", "seconds": 3600}},
        {"error": "invalid token: expired", "script": 'token=$1\npassword="$(cat f)"', "pattern": "^password=.*"},
    ],
)
def test_what_is_only_about_a_secret_is_left_alone(data):
    assert kept(data) == data


@pytest.mark.parametrize(
    "data",
    [
        {"passwords": {"ann": TOKEN}},
        {"tokens": [TOKEN]},
        {"env": [{"API_TOKEN": TOKEN}]},
        {"environment": [f"DB_PASSWORD={TOKEN}"]},
        {"name": "DB_PASSWORD", "value": TOKEN},
        {"source": f"https://ann:{TOKEN}@example.org/"},
        {"source": f"https://example.org/?access_token={TOKEN}&page=2"},
        {"name": f"mysql --password={TOKEN} db"},
        {"pillar": f'{{"password": "{TOKEN}"}}'},
        {"listing": "db:\n  password: abc\n"},
        {"header_list": [f"Authorization: Bearer {TOKEN}"]},
        {"key": f"-----BEGIN PRIVATE KEY-----\n{TOKEN}\n-----END PRIVATE KEY-----"},
        {"function": "shadow.set_password", "args": ["ann", TOKEN]},
        {"shadow.set_password": ["ann", TOKEN]},
    ],
)
def test_other_places_of_a_secret(data):
    assert TOKEN not in str(kept(data)) and MASK in str(kept(data))


@pytest.mark.parametrize("password", ["x", "abc", "root", "file", "deployer", 123])
def test_a_weak_password_is_masked_only_beside_its_name(password):
    secrets = Secrets().learn({"user": "deployer", "password": password})
    ordinary = {"file_|-deployer_|-/root/x/abc_|-managed": {"comment": "the file of root and deployer, x abc 123"}}
    for each in (secrets, Secrets(secrets)):
        assert each.redact(ordinary) == ordinary
        assert each.redact([{"password": password}, f"PASS={password} go"]) == [{"password": MASK}, f"PASS={MASK} go"]


def test_a_password_that_is_a_word_is_masked_outside_paths_names_and_keys():
    secrets = Secrets(["orchid"])
    assert secrets.redact("echo orchid; mysql -porchid") == f"echo {MASK}; mysql -p{MASK}"
    ordinary = {"orchid": "/srv/orchid/a orchid.conf orchids pkg.orchid"}
    assert secrets.redact(ordinary) == ordinary


@pytest.mark.parametrize(
    ("fun", "args", "shown"),
    [
        ("shadow.set_password", ["ann", "abc"], ["ann", MASK]),
        ("app.set_token", ["ann", TOKEN], ["ann", MASK]),
        ("environ.setval", ["API_TOKEN", TOKEN], ["API_TOKEN", MASK]),
        ("grains.setval", ["role", "web1"], ["role", "web1"]),
        ("publish.publish", ["*", "shadow.set_password", ["ann", "abc"]], ["*", "shadow.set_password", ["ann", MASK]]),
        ("test.echo,shadow.gen_password", [["hi"], ["abc"]], [["hi"], [MASK]]),
    ],
)
def test_positional_arguments(fun, args, shown):
    assert Secrets().redact_call(fun, args, {}) == (shown, {})


def test_every_built_in_positional_secret_is_listed():
    not_secret = {("disk.blkid", "token")}
    for registry in (REGISTRIES["modules"], REGISTRIES["runners"]):
        for name in registry.names():
            plugin = registry.find(name)
            for place, parameter in enumerate(plugin.signature.positional):
                is_switch = plugin.signature._annotation(parameter) is bool
                if secrecy(parameter) == "yes" and not is_switch and (name, parameter) not in not_secret:
                    assert place in POSITIONS.get(name, ()), (name, parameter)


def diff(old, new):
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), n=9))


def body(text):
    return text.splitlines()[3:]


def test_the_old_side_of_a_diff_is_withheld_where_the_new_one_is():
    shown = Secrets([TOKEN]).redact(diff("a\nport=80\ndsn=old one\nbare\n", f"a\nport=81\ndsn={TOKEN}\n"))
    assert body(shown) == [" a", "-port=80", f"-dsn={MASK}", f"-{MASK}", "+port=81", f"+dsn={MASK}"]


def test_a_diff_hides_settings_with_secret_names_on_every_side():
    old = "password = two words\nrequirepass abc\n<token>abc</token>\npassword requisite pam_unix.so\nport=1\n"
    shown = Secrets().redact(diff(old, old.replace("=1", "=2")))
    hidden = [f" password = {MASK}", f" requirepass {MASK}", f" <token>{MASK}</token>"]
    assert body(shown) == [*hidden, " password requisite pam_unix.so", "-port=1", "+port=2"]
    assert Secrets().redact(shown) == shown


def test_a_line_that_only_looks_secret_does_not_hide_the_rest_of_a_diff():
    shown = Secrets().redact(diff("return 1\nold()\n", "token = request.token\n"))
    assert body(shown) == ["-return 1", "-old()", f"+token = {MASK}"]


def test_a_diff_hides_what_was_secret_when_it_was_written(tmp_path):
    path, old = str(tmp_path / "history"), f"dsn=db1:{TOKEN}\nlogin a b&c d\nport=1\n"
    writer = Secrets([TOKEN, "a b&c d"], history=path)
    writer.history.note(old, writer.search)
    assert TOKEN.encode() not in (tmp_path / "history").read_bytes()
    shown = Secrets(history=path).redact(diff(old, old.replace("db1", "db2").replace("=1", "=2")))
    assert body(shown) == [f"-dsn={MASK}", f"+dsn=db2:{MASK}", f" {MASK}", "-port=1", "+port=2"]


@pytest.mark.parametrize("left", [b"", bytes(49)])
def test_a_damaged_history_is_named_and_begun_again(tmp_path, caplog, left):
    path = tmp_path / "history"
    assert not Secrets([TOKEN], history=str(path)).history and not caplog.text
    path.write_bytes(left)
    writer = Secrets([TOKEN], history=str(path))
    writer.history.note(f"dsn={TOKEN}\n", writer.search)
    assert f"{path} is damaged" in caplog.text
    assert Secrets(history=str(path)).history.masked(f"dsn={TOKEN}") == f"dsn={MASK}"


@pytest.mark.parametrize("fun", ["data.get", "data.pop"])
def test_a_value_that_is_fetched_by_a_secret_name_is_masked(fun):
    assert Secrets().redact_return(fun, ["password"], None, TOKEN) == MASK
    assert Secrets().redact_return(fun, ["build"], None, TOKEN) == TOKEN


@pytest.mark.parametrize("left", [b"", bytes(32)])
def test_nothing_is_sealed_with_a_damaged_key(tmp_path, left):
    (tmp_path / "sealing.key").write_bytes(left)
    with pytest.raises(CommandError, match=r"sealing\.key is damaged"):
        Sealer(str(tmp_path)).seal(TOKEN.encode())


def test_an_old_value_is_withheld_where_the_new_one_is():
    changes = {"old": {"dsn": "was", "port": 1}, "new": {"dsn": TOKEN, "port": 2}}
    assert Secrets([TOKEN]).redact(changes) == {"old": {"dsn": MASK, "port": 1}, "new": {"dsn": MASK, "port": 2}}


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.text("ab1", min_size=3, max_size=6).map("Z9".__add__), max_size=4), st.text("ab1Z9 ", max_size=30))
def test_few_and_many_secrets_are_masked_alike(secrets, filler):
    text = filler.join(["", *secrets, ""])
    few, many = Secrets(secrets), Secrets([*secrets, *(f"other-{number}" for number in range(250))])
    assert few.redact(text) == many.redact(text)
    assert not any(secret in few.redact(text) for secret in secrets)


def test_the_secrets_follow_from_a_value_and_its_masked_copy():
    real = {"out": f"a {TOKEN} b other-one{TOKEN}", "pin": {"password": 1234}}
    masked = Secrets([TOKEN, "other-one"]).redact(real)
    assert list(secrets_between(real, masked)) == [TOKEN, f"other-one{TOKEN}", "1234"]


def test_sealed_values_come_back_only_with_their_key(tmp_path):
    real = {"pillar": {"password": 1234, "dsn": f"db:{TOKEN}", "port": 1}}
    stored = Sealer(str(tmp_path)).seal_values(real, Secrets([TOKEN]).redact(real))
    assert stored["pillar"]["port"] == 1 and TOKEN not in str(stored) and stored["pillar"]["password"] != 1234
    found = Secrets()
    assert Sealer(str(tmp_path)).unseal_values(stored, found) == real
    assert list(found) == ["1234", TOKEN]
    assert (tmp_path / "sealing.key").stat().st_mode & 0o077 == 0
    with pytest.raises(CommandError, match=r"sealing\.key"):
        Sealer(str(tmp_path / "elsewhere")).unseal_values(stored)


@pytest.mark.parametrize(
    "old",
    [
        "define('DB_PASSWORD', 'Zq9xKp2Lm7');",
        "password: |\n  Zq9xKp2Lm7",
        "password:\n  Zq9xKp2Lm7",
        "passwords:\n  - Zq9xKp2Lm7",
        "passwords:\n- Zq9xKp2Lm7",
        "passwords:\n  ann: Zq9xKp2Lm7",
        '"password":\n "Zq9xKp2Lm7"',
        'password = """\nZq9xKp2Lm7\n"""',
        "password: &db Zq9xKp2Lm7",
        "- name: DB_PASSWORD\n  value: Zq9xKp2Lm7",
        'proxy_set_header Authorization "Bearer Zq9xKp2Lm7";',
        "masterauth Zq9xKp2Lm7",
        "CREATE USER ann IDENTIFIED BY 'Zq9xKp2Lm7';",
        "client-key-data: Zq9xKp2Lm7",
    ],
)
def test_an_unknown_secret_on_the_old_side_is_masked_in_any_layout(old):
    diff = (
        "--- \n+++ \n@@ -1 +1 @@\n" + "".join(f"-{line}\n" for line in (*old.split("\n"), "port: 80")) + "+other: 1\n"
    )
    shown = Secrets().redact(diff)
    assert "Zq9xKp2Lm7" not in shown and "-port: 80\n+other: 1\n" in shown


def test_a_secret_is_masked_when_escaped_for_xml():
    assert Secrets(["a&Zq9x'Kp2"]).redact("<p>a&amp;Zq9x&#39;Kp2</p>") == f"<p>{MASK}</p>"


@pytest.mark.parametrize("line", ["ServerTokens Prod", "libsecret: nginx-full", "secrets:\n+  path: /etc/app"])
def test_a_setting_that_only_sounds_secret_is_shown(line):
    diff = f"--- \n+++ \n@@ -1 +1 @@\n+{line}\n"
    assert Secrets().redact(diff) == diff
