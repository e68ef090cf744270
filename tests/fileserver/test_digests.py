import hashlib
import subprocess
import sys


def test_a_small_hash_is_sha256_and_loads_no_openssl():
    code = (
        "import sys; from natron.fileserver.digests import hash_bytes;"
        "print(hash_bytes(b'natron'), '_hashlib' in sys.modules, hash_bytes(bytes(1 << 20)))"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.split() == [
        hashlib.sha256(b"natron").hexdigest(),
        "False",
        hashlib.sha256(bytes(1 << 20)).hexdigest(),
    ]
