import base64
import hmac
import subprocess

import pytest

from tests.support.calls import answer, answers

MAC = hmac.digest(b"key", b"text", "sha256")


@answers(
    {
        "hashutil.base64_b64encode café": "Y2Fmw6k=",
        "hashutil.base64_b64decode instr=Y2Fmw6k=": "café",
        "hashutil.base64_b64decode instr=/w==": b"\xff",
        f"hashutil.base64_encodestring {'a' * 60}": f"{'YWFh' * 19}\nYWFh\n",
        "hashutil.hmac_compute text key": MAC.hex(),
        f"hashutil.hmac_signature text key challenge_hmac={base64.b64encode(MAC).decode()}": True,
        f"hashutil.hmac_signature other key challenge_hmac={base64.b64encode(MAC).decode()}": False,
    }
)
def test_encodings(sandbox, line, expected):
    assert answer(sandbox, line) == expected


@pytest.mark.parametrize(
    ("function", "kind"), [("hashutil.sha256_digest", "sha256"), ("hashutil.sha512_digest", "sha512")]
)
def test_checksums_are_those_of_coreutils(sandbox, function, kind):
    path = sandbox.work / "text"
    assert sandbox.call("hashutil.base64_decodefile", "Y2Fmw6k=", str(path)) is True
    expected = subprocess.check_output([f"{kind}sum", path], text=True).split()[0]
    assert sandbox.call(function, "café") == sandbox.call("hashutil.digest", "café", kind) == expected
    assert (
        sandbox.call("hashutil.digest_file", str(path), kind) == sandbox.call("random.hash", "café", kind) == expected
    )
