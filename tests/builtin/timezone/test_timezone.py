"""The time zone of a throwaway root."""

import pytest

pytestmark = pytest.mark.system


def test_timezone(root):
    root.check_life_cycle(
        ("timezone.system", "Asia/Tokyo"),
        holds="date +%z | grep +0900 && grep -x Asia/Tokyo /etc/timezone",
        drift="ln -sf /usr/share/zoneinfo/UTC /etc/localtime",
    )
    assert [root.call(f"timezone.get_{what}") for what in ("zone", "zonecode")] == ["Asia/Tokyo", "JST"]
    root.check_life_cycle(
        ("timezone.system", "Asia/Tokyo", {"utc": False}),
        holds="sed -n 3p /etc/adjtime | grep LOCAL",
        absent=("timezone.system", "Asia/Tokyo"),
    )
    assert "no time zone" in root.failure("timezone.system", "Asia/Tokio")


def test_functions(root):
    assert root.call("timezone.set_zone", "Asia/Kolkata") is True and root.sh("date +%z") == "+0530"
    answers = [root.call(each) for each in ("timezone.get_zone", "timezone.get_zonecode", "timezone.get_offset")]
    assert answers == ["Asia/Kolkata", "IST", "+0530"]
    assert [root.call("timezone.zone_compare", zone) for zone in ("Asia/Kolkata", "UTC")] == [True, False]
    for clock, line in (("localtime", "LOCAL"), ("UTC", "UTC")):
        assert root.call("timezone.set_hwclock", clock) is True and root.sh("sed -n 3p /etc/adjtime") == line
        assert root.call("timezone.get_hwclock") == clock
