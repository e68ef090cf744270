"""Finds the passwords, keys and communities in a device's configuration, or in a diff of it."""

from __future__ import annotations

import re

from natron.data.secrets import MASK

_KEYWORD = (
    r"(?:[\w-]+-)?(?:password|passwd|secret)|(?:authentication|privacy|server|wpa|encryption)-key(?: \d+ [\w-]+)?"
    r"|key-string|pre-shared-key(?: address \S+(?: [\d.]+)? key| local| remote)?|wpa-psk|message-digest-key \d+ md5"
    r"|(?:snmp-server|snmp) community|isakmp key|(?:tacacs|radius)-server(?: \S+)*? key|key(?= [05-9] \S)"
    r"|auth (?:md5|sha\S*)|priv (?:aes(?:[- ]?\d{3})?|3?des)"
)
_ENCODING = r"(?: (?:\d|sha512|ascii|ascii-text|hexadecimal|encrypted|value))*"
_NO_SECRET = r"(?:encryption|recovery|policy|strength-check|minimum|min-length|required)\b|[{;]"
_LINE = re.compile(rf'(?<![\w-])((?:{_KEYWORD}){_ENCODING} +)(?!{_NO_SECRET})("[^"\n]*"|[^\s;]+)')
_PROSE = re.compile(r"[-+! \t]*(?:description|remark|banner|!|#)")
_HASH = re.compile(r'\$\w{1,4}\$[^\s";]+')


def masked(text: str) -> str:
    """Both sides of a diff hold secrets that no pillar names, so they are known by the words before them."""
    lines = text.splitlines(keepends=True)
    return "".join(line if _PROSE.match(line) else _HASH.sub(MASK, _LINE.sub(rf"\1{MASK}", line)) for line in lines)


def secrets_in(text: str) -> list[str]:
    lines = (line for line in text.splitlines() if not _PROSE.match(line))
    return [each.strip('"') for line in lines for each in (*_HASH.findall(line), *(m[2] for m in _LINE.finditer(line)))]
