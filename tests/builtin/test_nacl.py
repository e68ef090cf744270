import stat

import pytest

from natron.data.secrets import MASK, Secrets
from natron.errors import NatronError
from natron.node.node import Node
from natron.node.pillar import trace_pillar
from natron.sdk.context import Job

# Salt made these, from the word "hello".
SECRET, PUBLIC = "PEy5Nha8iu8Ut0kdzAciS+ahm376m4hi7Lsj0GaeGoY=", "9h2mcE0UA0u+tAnC8Lx9IHr470TL8dGS+vyM5CNOSXw="
SEALED = "xwEhYxHA2+cGTcuGgJmEuVBsknzPO0tjQtBaAhn6tA21mElKa1DRcN4s35wAZUYKGw6KDc0="
BOXED = "Cxl3ukGtlcieCeiRhLln1mMUjXdZfafdfbGro+WmWEZctBdGBOsCqlCLbBYw"


@pytest.fixture
def keyed(sandbox):
    path = sandbox.write("conf/pki/master/nacl", f"\ufeff{SECRET}\r\n".encode())
    assert sandbox.call("nacl.keygen", str(path)) == f"saved pk_file: {path}.pub"
    assert (sandbox.config_dir / "pki/master/nacl.pub").read_text() == PUBLIC
    return sandbox


def test_what_salt_encrypted_is_decrypted_and_becomes_a_secret(keyed):
    outcome = keyed.run("nacl.dec", SEALED)
    assert outcome.value == "hello" and Secrets(outcome.secrets).redact(SECRET) == MASK
    assert keyed.call("nacl.secretbox_decrypt", BOXED) == "hello"
    assert keyed.call("nacl.sealedbox_decrypt", keyed.call("nacl.sealedbox_encrypt", "é")) == "é"
    assert keyed.call("nacl.dec", keyed.call("nacl.secretbox_encrypt", b"\xff"), box_type="secretbox") == b"\xff"
    assert Node(keyed.context().opts).run(Job("nacl.dec", [SEALED]), kind="runners").value == "hello"


def test_keys_and_plain_files_are_private_and_nothing_is_overwritten(sandbox):
    key, plain, cipher, copy = (str(sandbox.work / name) for name in ("key", "plain", "cipher", "copy"))
    sandbox.write("work/plain", b"\xff\r\n")
    sandbox.call("nacl.keygen", key)
    sandbox.configure(**{"nacl.config": {"sk": SECRET, "pk_file": f"{key}.pub"}})
    sandbox.call("nacl.enc_file", plain, cipher)
    assert sandbox.call("nacl.dec_file", cipher, copy, sk_file=key) == f"Wrote: {copy}"
    assert (sandbox.work / "copy").read_bytes() == b"\xff\r\n"
    assert {stat.S_IMODE((sandbox.work / name).stat().st_mode) for name in ("key", "copy")} == {0o600}
    for call in ("nacl.keygen", key), ("nacl.enc_file", plain, key):
        with pytest.raises(NatronError, match="exists already"):
            sandbox.call(*call)


@pytest.mark.parametrize("way", ["shebang", "ext_pillar", "function"])
def test_a_pillar_is_decrypted_masked_and_never_cached(keyed, way):
    cipher = keyed.call("nacl.enc", "c0rrect-h0rse")
    value = f"{{{{ salt.nacl.dec('{cipher}') }}}}" if way == "function" else f"NACL[{cipher}]"
    keyed.write("pillar/top.sls", "base: {'*': [a]}")
    keyed.write("pillar/a.sls", f"#!jinja|yaml{'|nacl' * (way == 'shebang')}\nword: ['{value}', 1]")
    keyed.configure(ext_pillar=[{"nacl": {}}] * (way == "ext_pillar"))
    result = keyed.apply("a: {cmd.run: [name: 'echo {{ pillar.word[0] }} | tee @WORK@/out']}")["a"]
    assert (result["changes"]["stdout"], (keyed.work / "out").read_text()) == (MASK, "c0rrect-h0rse\n")
    assert not trace_pillar(keyed.context().opts, "sandbox", {}).inputs.cacheable


@pytest.mark.parametrize(
    ("config", "says"),
    [({}, "Cannot read the key"), ({"sk": PUBLIC}, "another key"), ({"sk": "abc"}, "does not hold a key")],
)
def test_a_value_that_cannot_be_decrypted_is_an_error_at_its_line(sandbox, config, says):
    sandbox.configure(**{"nacl.config": config})
    with pytest.raises(NatronError, match=says) as caught:
        sandbox.context().renderer.render_text(f"#!yaml|nacl\na: 1\nb: NACL[{SEALED}]", source="p.sls")
    assert caught.value.position == ("p.sls", 3)


def test_a_stored_job_holds_neither_the_text_nor_the_key(sandbox):
    pair = sandbox.run("nacl.keygen")
    assert Secrets(pair.secrets).redact(pair.value) == {"sk": MASK, "pk": pair.value["pk"]}
    assert Secrets().redact_call("nacl.enc", ["c0rrect-h0rse"], {"sk": SECRET}) == ([MASK], {"sk": MASK})
    assert Secrets().redact_call("nacl.enc", [], {"data": "c0rrect-h0rse"}) == ([], {"data": MASK})
