"""Services and jails."""

from typing import TYPE_CHECKING

from natron.sdk.exports import lazily

if TYPE_CHECKING:
    from natron.builtin.service.providers import service_manager as service_manager
else:
    __getattr__ = lazily(__name__, service_manager="providers")
