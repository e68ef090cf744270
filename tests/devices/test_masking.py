import pytest

from natron.devices.masking import masked


@pytest.mark.parametrize(
    "line",
    [
        "+enable secret 9 {}",
        "- neighbor 192.0.2.1 password 7 {}",
        "+snmp-server community {} RO",
        "+tacacs-server host 192.0.2.1 key 7 {}",
        "+ ip ospf message-digest-key 1 md5 {}",
        "+crypto isakmp key {} address 192.0.2.1",
        "+ntp authentication-key 1 md5 {} 7",
        '+    encrypted-password "{}"; ## SECRET-DATA',
        "+set security ike policy p pre-shared-key ascii-text {}",
        "+snmp-server user u g v3 auth sha {0} priv aes 128 {0}",
    ],
)
def test_a_secret_is_known_by_the_words_before_it(line):
    assert "hunter2" not in masked(line.format("hunter2"))


def test_ordinary_lines_are_not_masked():
    text = (
        "service password-encryption\n description secret lab\n set community 64500:1\n key 1\npassword encryption aes"
    )
    assert masked(text) == text
