import subprocess
import tempfile
import textwrap

import pytest

from natron.errors import RenderError

pytestmark = pytest.mark.system


def gpg(home, *args, stdin=b""):
    return subprocess.run(
        ["gpg", "--homedir", home, "--batch", *args], input=stdin, capture_output=True, check=True
    ).stdout


@pytest.fixture(scope="module")
def keydir():
    with tempfile.TemporaryDirectory() as home:  # Short enough for the agent's socket.
        gpg(home, "--passphrase", "", "--quick-generate-key", "pillar@example.com", "future-default")
        yield home
        subprocess.run(["gpgconf", "--homedir", home, "--kill", "all"], check=True)


def encrypt(keydir, plain):
    return gpg(keydir, "--armor", "--encrypt", "--recipient", "pillar@example.com", stdin=plain).decode()


def block(key, message):
    return f"{key}: |\n{textwrap.indent(message, '  ')}"


def test_values_are_decrypted_and_become_secrets(sandbox, keydir):
    sandbox.configure(gpg_keydir=keydir)
    ctx, message = sandbox.context(), encrypt(keydir, b"s3cret")
    one_line = message.strip().replace("\n", "\\n")
    text = f"#!jinja|yaml|gpg\n{block('a', message)}{block('raw', encrypt(keydir, bytes([255])))}b: ['x={one_line}', 1]"
    assert ctx.renderer.render_text(text).data == {"a": "s3cret", "raw": b"\xff", "b": ["x=s3cret", 1]}
    assert ctx.secrets.redact("is s3cret") == "is **********"


def test_gpg_may_come_before_yaml(sandbox, keydir):
    sandbox.configure(gpg_keydir=keydir)
    text = f"#!gpg|yaml\n{encrypt(keydir, b'a: 1')}"
    assert sandbox.context().renderer.render_text(text).data == {"a": 1}


def test_a_message_that_cannot_be_read_names_its_line(sandbox, keydir):
    sandbox.configure(gpg_keydir=str(sandbox.work))
    text = f"#!yaml|gpg\na: 1\n{block('b', encrypt(keydir, b'x'))}"
    with pytest.raises(RenderError, match="Import the secret key") as caught:
        sandbox.context().renderer.render_text(text, source="p.sls")
    assert caught.value.position == ("p.sls", 3)

    sandbox.configure(gpg_decrypt_must_succeed=False)
    assert sandbox.context().renderer.render_text(text).data["b"].startswith("-----BEGIN")


def test_a_missing_keyring_is_named(sandbox, keydir):
    with pytest.raises(RenderError, match="gpgkeys does not exist"):
        sandbox.context().renderer.transform(encrypt(keydir, b"x"), "gpg", source="key")
