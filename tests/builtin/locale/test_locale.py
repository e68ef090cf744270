"""The locales of a throwaway root."""

import pytest

pytestmark = pytest.mark.system


def test_locale(root):
    assert "locale.present" in root.failure("locale.system", "de_DE@euro")
    before = root.read("/etc/locale.gen")
    root.check_converges(
        ("locale.present", "de_DE@euro"), holds="LC_ALL=de_DE@euro date -d 2020-01-01 +%B | grep -x Januar"
    )
    assert root.read("/etc/locale.gen") == before.replace("# de_DE@euro ", "de_DE@euro ")
    root.check_life_cycle(
        ("locale.system", "de_DE@euro"),
        holds=". /etc/default/locale; test $LANG = de_DE@euro",
        drift="update-locale LANG=C.UTF-8",
    )
    assert "no definition" in root.failure("locale.present", "xx_YY.UTF-8")


def test_functions(root):
    assert root.call("locale.avail", "nl_NL") is False
    assert root.call("locale.gen_locale", "nl_NL") is True and root.call("locale.avail", "nl_NL") is True
    assert root.call("locale.list_avail") == root.sh("locale -a").split()
    assert root.call("locale.set_locale", "nl_NL") is True
    assert root.call("locale.get_locale") == root.sh(". /etc/default/locale; echo $LANG") == "nl_NL"
