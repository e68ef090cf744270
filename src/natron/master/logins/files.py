"""Checks a password against a text, htpasswd or htdigest file, which is read afresh for each login."""

from __future__ import annotations

import hashlib
import hmac
from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec

from natron.config import Config
from natron.errors import ConfigError, MissingExtraError
from natron.master.logins.systems import Standing

_Field = Annotated[int, msgspec.Meta(ge=1)]
_HTPASSWD_SCHEMES = ["bcrypt", "sha512_crypt", "sha256_crypt", "apr_md5_crypt", "md5_crypt", "ldap_sha1", "des_crypt"]


class _Layout(msgspec.Struct, forbid_unknown_fields=True, rename="^{}".format):
    filename: str
    filetype: Literal["text", "htpasswd", "htdigest"] = "text"
    hashtype: Literal["plaintext", "md5", "sha1", "sha224", "sha256", "sha384", "sha512"] = "plaintext"
    field_separator: Annotated[str, msgspec.Meta(min_length=1)] = ":"
    username_field: _Field = 1
    password_field: _Field = 2
    realm: str = ""


def groups_if_valid(opts: Config, user: str, password: str) -> list[str] | None:
    layout = _layout(opts)
    check = {"text": _in_text, "htpasswd": _in_htpasswd, "htdigest": _in_htdigest}[layout.filetype]
    return [] if check(layout, user, password) else None


def standing(opts: Config, user: str) -> Standing | None:
    layout = _layout(opts)
    is_text = layout.filetype == "text"
    name, secret = (layout.username_field - 1, layout.password_field - 1) if is_text else (0, -1)
    rows = _rows(layout, layout.field_separator if is_text else ":")
    secrets = [row[secret] for row in rows if len(row) > max(name, secret) and row[name] == user]
    return Standing(ascii(secrets), []) if secrets else None


def _layout(opts: Config) -> _Layout:
    settings = {key: value for key, value in opts.external_auth["file"].items() if str(key).startswith("^")}
    try:
        return msgspec.convert(settings, _Layout, strict=False)
    except msgspec.ValidationError as error:
        raise ConfigError(f"external_auth:file is wrong: {error}") from None


def _rows(layout: _Layout, separator: str = ":") -> Iterator[list[str]]:
    try:
        with open(layout.filename, encoding="utf-8-sig", errors="surrogateescape") as file:
            lines = [line.strip() for line in file]
    except OSError as error:
        raise ConfigError(f"The master cannot read its file of users, {layout.filename}: {error.strerror}") from None
    return (line.split(separator) for line in lines if line and not line.startswith("#"))


def _in_text(layout: _Layout, user: str, password: str) -> bool:
    name, secret = layout.username_field - 1, layout.password_field - 1
    for row in _rows(layout, layout.field_separator):
        if len(row) > max(name, secret) and row[name] == user:
            if layout.hashtype == "plaintext":
                return hmac.compare_digest(_encoded(row[secret]), _encoded(password))
            return _has_digest(password, layout.hashtype, row[secret])
    return False


def _in_htdigest(layout: _Layout, user: str, password: str) -> bool:
    if not layout.realm:
        raise ConfigError("external_auth:file needs a ^realm for an htdigest file")
    digest = next((row[-1] for row in _rows(layout) if row[:-1] == [user, layout.realm]), "")
    return _has_digest(f"{user}:{layout.realm}:{password}", "md5", digest)


def _in_htpasswd(layout: _Layout, user: str, password: str) -> bool:
    try:
        from passlib.context import CryptContext
    except ImportError:
        raise MissingExtraError("passlib", "api") from None
    hashed = next((row[1] for row in _rows(layout) if len(row) > 1 and row[0] == user), None)
    try:
        return bool(CryptContext(_HTPASSWD_SCHEMES).verify(password, hashed))
    except ValueError:  # Not a hash, as in an entry locked with "!".
        return False


def _has_digest(text: str, algorithm: str, digest: str) -> bool:
    return hmac.compare_digest(hashlib.new(algorithm, _encoded(text)).hexdigest().encode(), _encoded(digest.lower()))


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
