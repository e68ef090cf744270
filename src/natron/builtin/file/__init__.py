"""Files, folders and links."""

from typing import TYPE_CHECKING

from natron.sdk.exports import lazily

if TYPE_CHECKING:
    from natron.builtin.file.keeping import Keeping as Keeping
    from natron.builtin.file.keeping import locate as locate
    from natron.builtin.file.outcomes import not_there as not_there
    from natron.builtin.file.sources import Trust as Trust
    from natron.builtin.file.sources import choose_source as choose_source
    from natron.builtin.file.sources import template_variables as template_variables
else:
    __getattr__ = lazily(
        __name__,
        Keeping="keeping",
        locate="keeping",
        not_there="outcomes",
        Trust="sources",
        choose_source="sources",
        template_variables="sources",
    )
