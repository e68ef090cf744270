from hypothesis import given, settings
from hypothesis import strategies as st

from natron.builtin.ip.backends.stanzas import blocks, joined, meaning, replaced

PIECES = [
    *("auto eth0\n", "auto lo eth0 eth1\n", "allow-hotplug eth1\n", "\n", "# eth0\n", "source interfaces.d/*\n"),
    *("iface eth0 inet dhcp\n", "iface eth0:1 inet manual\n", "iface eth0 inet6 static\n\taddress ::2\n"),
    "iface eth1 inet manual\n  # why\n\n  up echo \\\niface eth0 inet dhcp\nmtu 9000\n",
]
NEW = "auto eth0\niface eth0 inet static\n    address 192.0.2.2/24\n"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_replacing_an_interface_leaves_the_others_and_the_comments(text):
    assert joined(blocks(text)) == text
    edited = replaced(text, "eth0", NEW)
    assert meaning(blocks(edited), "eth0") == meaning(blocks(NEW), "eth0")
    assert all(meaning(blocks(edited), name) == meaning(blocks(text), name) for name in ("lo", "eth1", "eth0:1"))
    assert edited.count("#") == text.count("#") and edited.count("source") == text.count("source")
