"""The repositories of apt, dnf and zypper behind one interface: `repositories(ctx, place)`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from natron.builtin.pkg.providers import package_manager
from natron.sdk import ArgumentError, ReadContext
from natron.sdk.places import Place, provider_in

if TYPE_CHECKING:
    from natron.builtin.pkg.repositories.editing import Repositories


def repositories(ctx: ReadContext, place: Place) -> Repositories:
    from natron.builtin.pkg.repositories.apt import AptRepositories
    from natron.builtin.pkg.repositories.rpm import RpmRepositories

    manager = provider_in(ctx, place, package_manager, "pkg") if place else ctx.host.provider(package_manager)
    if (tool := manager.tool) not in ("apt", "dnf", "tdnf", "zypper"):
        raise ArgumentError(f"Natron cannot manage the repositories of {tool}", hint="Use file.managed on its config")
    if place and tool == "apt":
        raise ArgumentError(
            f"'{place.kind}' cannot be used with apt's repositories",
            hint=f"Use file.managed on a file in {manager.path('/etc/apt/sources.list.d')}",
        )
    return AptRepositories(ctx, manager) if tool == "apt" else RpmRepositories(ctx, manager)
