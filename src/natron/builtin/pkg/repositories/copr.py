"""Fedora's COPR projects, under the ids and file names that `dnf copr enable` gives them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from natron.builtin.pkg.repositories import repositories
from natron.sdk import ArgumentError, ReadContext
from natron.sdk.places import Place

_HUB = "copr.fedorainfracloud.org"


def as_repository(ctx: ReadContext, place: Place, settings: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The id and the settings that `copr: OWNER/PROJECT` stands for."""
    if not (found := re.fullmatch(r"(@?[\w.+-]+)/([\w.+-]+)", str(settings["copr"]))):
        raise ArgumentError("'copr' must be OWNER/PROJECT or @GROUP/PROJECT")
    if ctx.grains["os_family"] != "RedHat":
        raise ArgumentError("'copr' is for Fedora and Enterprise Linux")
    owner, project = found.groups()
    name, results = (
        f"copr:{_HUB}:{owner.replace('@', 'group_')}:{project}",
        f"https://download.{_HUB}/results/{found[0]}",
    )
    system = "fedora-$releasever" if ctx.grains["os"].startswith("Fedora") else f"epel-{ctx.grains['osmajorrelease']}"
    usual = {"humanname": f"Copr repo for {project} owned by {owner}", "file": f"/etc/yum.repos.d/_{name}.repo"}
    usual |= {"baseurl": f"{results}/{system}-$basearch/", "gpgcheck": "1", "gpgkey": f"{results}/pubkey.gpg"}
    # One that dnf has enabled keeps the build target that it was given.
    is_new = not repositories(ctx, place).describe(name)
    return name, (usual if is_new else {}) | {key: value for key, value in settings.items() if key != "copr"}
