import subprocess

from tests.support.calls import answer, answers


@answers({"random.str_encode hi": "aGk=", "random.str_encode hi hex": "6869"})
def test_encodings(sandbox, line, expected):
    assert answer(sandbox, line) == expected


def test_a_seed_fixes_the_choice(sandbox):
    items = list(range(20))
    shuffled, sample = sandbox.call("random.shuffle", items, 7), sandbox.call("random.sample", items, 5, 7)
    assert shuffled != sorted(shuffled) == items and len(set(sample) & set(items)) == 5
    assert (sandbox.call("random.shuffle", items, 7), sandbox.call("random.sample", items, 5, 7)) == (shuffled, sample)


def test_a_shadow_hash_is_what_openssl_gives(sandbox):
    expected = subprocess.check_output(["openssl", "passwd", "-6", "-salt", "pepper", "open"], text=True).strip()
    assert sandbox.call("random.shadow_hash", "pepper", "open") == expected
