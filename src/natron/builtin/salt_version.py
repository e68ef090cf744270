"""Compare the Salt release that Natron follows with another, by its code name. An unknown name is never true."""

from __future__ import annotations

import natron
from natron.sdk import ReadContext, function

_DATED = {
    "hydrogen": "2014.1",
    "helium": "2014.7",
    "lithium": "2015.5",
    "beryllium": "2015.8",
    "boron": "2016.3",
    "carbon": "2016.11",
    "nitrogen": "2017.7",
    "oxygen": "2018.3",
    "fluorine": "2019.2",
}
_NUMBERED = (
    "neon sodium magnesium aluminium silicon phosphorus sulfur chlorine argon potassium calcium scandium titanium "
    "vanadium chromium manganese iron cobalt nickel copper zinc"
)
_RELEASES = _DATED | {name: str(number) for number, name in enumerate(_NUMBERED.split(), 3000)}


def _ahead_by(name: str) -> float | None:
    number = _RELEASES.get(name.lower())
    return None if number is None else natron.SALT_VERSION_INFO[0] - float(number)


@function("salt_version.get_release_number", read_only=True)
def get_release_number(ctx: ReadContext, name: str) -> str | None:
    """Give the number of a release, such as 3001 for Sodium."""
    return _RELEASES.get(name.lower())


@function("salt_version.equal", read_only=True)
def equal(ctx: ReadContext, name: str) -> bool:
    """Say whether Natron follows this release."""
    return _ahead_by(name) == 0


@function("salt_version.greater_than", read_only=True)
def greater_than(ctx: ReadContext, name: str) -> bool:
    """Say whether Natron follows a later release.

    Example: {% if salt['salt_version.greater_than']('Sodium') %}
    """
    return (_ahead_by(name) or 0) > 0


@function("salt_version.less_than", read_only=True)
def less_than(ctx: ReadContext, name: str) -> bool:
    """Say whether Natron follows an earlier release."""
    return (_ahead_by(name) or 0) < 0
