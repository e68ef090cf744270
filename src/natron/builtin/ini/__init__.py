"""INI files."""

from typing import TYPE_CHECKING

from natron.sdk.exports import lazily

if TYPE_CHECKING:
    from natron.builtin.ini.document import IniFile as IniFile
else:
    __getattr__ = lazily(__name__, IniFile="document")
