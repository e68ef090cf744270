"""System packages and their repositories."""

from typing import TYPE_CHECKING

from natron.sdk.exports import lazily

if TYPE_CHECKING:
    from natron.builtin.pkg.providers import package_manager as package_manager
    from natron.builtin.pkg.targets import fetch as fetch
else:
    __getattr__ = lazily(__name__, fetch="targets", package_manager="providers")
