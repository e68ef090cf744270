"""Block devices and their file systems."""

from typing import TYPE_CHECKING

from natron.sdk.exports import lazily

if TYPE_CHECKING:
    from natron.builtin.disk.signatures import parse_blkid as parse_blkid
else:
    __getattr__ = lazily(__name__, parse_blkid="signatures")
