"""The repositories of apt, dnf and zypper behind one interface: `repositories(ctx)`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from natron.builtin.pkg.providers import package_manager
from natron.sdk import ArgumentError, ReadContext

if TYPE_CHECKING:
    from natron.builtin.pkg.repositories.editing import Repositories


def repositories(ctx: ReadContext) -> Repositories:
    from natron.builtin.pkg.repositories.apt import AptRepositories
    from natron.builtin.pkg.repositories.rpm import RpmRepositories

    manager = ctx.host.provider(package_manager)
    if (tool := manager.tool) not in ("apt", "dnf", "tdnf", "zypper"):
        raise ArgumentError(f"Natron cannot manage the repositories of {tool}", hint="Use file.managed on its config")
    return AptRepositories(ctx, manager) if tool == "apt" else RpmRepositories(ctx, manager)
