"""Commands and scripts."""

from typing import TYPE_CHECKING

from natron.sdk.exports import lazily

if TYPE_CHECKING:
    from natron.builtin.cmd.functions.command import as_env as as_env
    from natron.builtin.cmd.functions.command import split_words as split_words
else:
    __getattr__ = lazily(__name__, as_env="functions.command", split_words="functions.command")
