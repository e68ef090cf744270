"""Salt's families that Natron leaves out on purpose."""

from __future__ import annotations

_WINDOWS = ("chocolatey", "dsc", "lgpo", "lgpo_reg", "reg", "wusa", "dism", "task", "appx", "shortcut", "winrepo")
_MACOS = ("macpackage", "macdefaults", "keychain", "xattr", "softwareupdate", "assistive", "brew")


def why_unsupported(family: str) -> str | None:
    if family in _WINDOWS or family.startswith("win_"):
        return "it is for Windows, which Natron does not manage"
    if family in _MACOS or family.startswith("mac_"):
        return "it is for macOS, which Natron does not manage"
    if family == "cloud":
        return "Natron has no counterpart of salt-cloud"
    return None
