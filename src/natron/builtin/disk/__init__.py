"""Block devices and their file systems."""

from typing import TYPE_CHECKING

from natron.sdk.exports import lazily

if TYPE_CHECKING:
    from natron.builtin.disk.signatures import contents as contents
    from natron.builtin.disk.signatures import parse_blkid as parse_blkid
    from natron.builtin.disk.signatures import refuse_to_erase as refuse_to_erase
else:
    __getattr__ = lazily(__name__, contents="signatures", parse_blkid="signatures", refuse_to_erase="signatures")
