"""Tells a secret by the name that it stands under: a key, an argument, or the `NAME` of `NAME=value` in a text."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

Secrecy = Literal["no", "maybe", "yes"]
"""Under a name that is "maybe" secret, such as `token_github`, only a value that looks like a credential is."""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_STEMS = ("pass", "pw", "token", "secret", "key", "psk", "credential", "authoriz", "masterauth")
_ENDINGS = ("password", "passwd", "passphrase", "secret", "token", "apikey", "privatekey", "privkey", "secretkey")
_WORDS = word_set("pass pw pwd psk bindpw rootpw requirepass dbpass storepass keypass authorization masterauth")
_PLURALS = word_set("passwords passphrases secrets tokens credentials")
_KINDS_OF_KEY = word_set("private priv api secret access auth encryption signing preshared shared license client")
_STILL_SECRET = word_set("hash hashed value plain plaintext text string data contents base old new")
_NOT_BEFORE = word_set("proxy fastcgi uwsgi grpc scgi max min num no public pub csrf page next")
_IDENTITIES = word_set(
    "user username users login owner group groups runas database db dbname host hostname role roles env environment "
    "tier type driver vendor service site id"
)
_ABOUT = _IDENTITIES | word_set(
    "name names file files filename path dir directory folder url uri endpoint address port ttl length len size "
    "count num limit max min age days timeout lifetime expire expires expiry expiration interval policy method mode "
    "format algorithm algo encryption scheme auth authentication backend engine provider store source pillar grains "
    "ref prompt header field column attribute label prefix version enabled required command cmd script pattern "
    "regex description comment email namespace mount region bucket scope state status order require result"
)
_NOT_VALUES = word_set("true false yes no on off none null xxx-redacted-xxx")
_OF_A_CALL = word_set("__sls__ __id__ function fun retcode")
_NAME = r"[\w.: -]{1,80}"
_PLACE = r"(~?/|\./)[a-z_.][a-z0-9_.-]*(/\S*)?|(salt|sdb|file|https?)://[^\s@?]*"
_VERSION = r"(\d+:)?\d+(\.\d+)+([-+~]\S*)?"
_CODE = r"\$[({]|\$[A-Z_0-9]+$|\$_?[a-zA-Z_]+($|\[|->)|\{[{%]|%\(|<.*>$|`|\.[*+]|\\[wSsd]|\(.*\)$|\[|[\w.]+\(.*\)$"
_ASSIGNMENT = rf"(?i)(?:{'|'.join(_STEMS)})[\w.-]{{0,40}}+(?=[\"'\]]{{0,2}}[ \t]*(?:[=:>]|(?<=[ \t])\S))"
_VALUE = (
    r"""(?P<close>["'\]]{0,2})(?P<sign>[ \t]*(?:=>|:=|[=:])[ \t]*|>|[ \t]+(?:\d[ \t]+)?)"""
    r"""(?:&\w+[ \t]+)?(?:"?(?:Bearer|Basic) )?"""
    r"""(?:"(?P<double>(?:[^"\\\n]|\\.){0,4096}+)"|'(?P<single>[^'\n]{0,4096}+)'|(?P<bare>[^\s"']\S{0,4096}))"""
)
_IN_A_CALL = r"""(?i)(?:\bdefine\(\s*["'](?P<name>\w{1,60})["'],|\bidentified by)\s*(["'])(?P<value>.{1,500}?)\2"""
_URL_PASSWORD = r"://[^\s/:@]{0,200}+:([^\s/]{1,500})@"
_PRIVATE_KEY = r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----([^-]*(?:-(?!----)[^-]*)*)"


def may_name_secrets(text: str) -> bool:
    """A quick test that most texts fail."""
    lowered = text.lower()
    for stem in _STEMS:
        if stem in lowered and (stem != "key" or any(kind in lowered for kind in _KINDS_OF_KEY)):
            return True
    return ("@" in text and "://" in text) or "identified by" in lowered


@functools.lru_cache(4096)
def _words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name))


@functools.lru_cache(4096)
def secrecy(name: str) -> Secrecy:
    """`db_password` and `apiKey` are secret. `password_file`, `token_ttl` and `max_tokens` say something else."""
    if not may_name_secrets(name) or not re.fullmatch(_NAME, name):
        return "no"
    words = _words(name)
    for index in reversed(range(len(words))):
        word, before, after = words[index], words[index - 1] if index else "", words[index + 1 :]
        is_key = word == "key" and before in _KINDS_OF_KEY
        if is_key or word in _WORDS or word in _PLURALS or word.endswith(_ENDINGS):
            is_setting = before in _NOT_BEFORE or (before, word) == ("server", "tokens")
            if word == "libsecret" or (is_setting and not word.endswith(("password", "passwd"))):
                return "no"
            if _STILL_SECRET.issuperset(after):
                return "yes"
            is_vaults = (word, after) == ("secret", ("id",))
            return "maybe" if is_vaults or _ABOUT.isdisjoint(after) else "no"
    return "no"


def is_about(name: str) -> bool:
    """Whether a key below a secret one, such as `user` or `ttl`, only says something about the secret."""
    return name.startswith("__") or not _ABOUT.isdisjoint(_words(name)[-1:])


def is_identity(name: str) -> bool:
    """Whether a key's value names a user, a host or the like, and so is shown everywhere."""
    return not _IDENTITIES.isdisjoint(_words(name)[-1:])


def looks_like_credential(text: str) -> bool:
    has_digit, has_letter = any(map(str.isdigit, text)), any(map(str.isalpha, text))
    return " " not in text and (len(text) >= 16 or (len(text) >= 6 and has_digit and has_letter))


def is_secret_value(name: str, value: Any, level: Secrecy) -> bool:
    """Whether a plain value under a secret name is a secret, and not a switch, a count, a path or a version."""
    if level == "no" or isinstance(value, bool) or not isinstance(value, str | bytes | int | float):
        return False
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if not text.strip("* \n") or text.lower() in _NOT_VALUES or re.fullmatch(_PLACE, text):
        return False
    last = "".join(_words(name)[-1:])
    if text.isdigit() and (text in ("0", "1") or last in _PLURALS or (last == "pass" and len(text) < 3)):
        return False
    if last != "password" and re.fullmatch(_VERSION, text):  # There are packages named passwd and pass.
        return False
    return level == "yes" or looks_like_credential(text)


class Mention(NamedTuple):
    """Where a text gives a value to a secret name."""

    start: int
    end: int
    is_certain: bool
    """False if it may be prose, as in "invalid token: expired"."""


def mentions(text: str) -> Iterator[Mention]:
    """The values of `password=x`, `"token": "x"` and the like, the passwords of URLs, and private keys."""
    if not may_name_secrets(text):
        return
    value_after, done = re.compile(_VALUE).match, 0
    for named in re.finditer(_ASSIGNMENT, text):
        start = named.start()
        if start < done or not (found := value_after(text, named.end())):
            continue
        while start > max(named.start() - 40, 0) and (text[start - 1].isalnum() or text[start - 1] in "_.-"):
            start -= 1
        name, lead = text[start : named.end()], text[max(start - 1, 0) : start]
        if lead != "/" and (level := secrecy(name)) != "no" and (mention := _mention(name, lead, found, level)):
            done = mention.end
            yield mention
    for found in re.finditer(_IN_A_CALL, text):
        if is_secret_value(name := found["name"] or "password", found["value"], secrecy(name)):
            yield Mention(*found.span("value"), True)
    if "://" in text:
        passwords = (found for found in re.finditer(_URL_PASSWORD, text) if found[1].strip("*"))
        yield from (Mention(*found.span(1), True) for found in passwords if not re.match(_CODE, found[1]))
    if "PRIVATE KEY" in text:
        yield from (Mention(*found.span(1), True) for found in re.finditer(_PRIVATE_KEY, text))


def _mention(name: str, lead: str, found: re.Match[str], level: Secrecy) -> Mention | None:
    kind, sign = found.lastgroup or "bare", found["sign"].strip()
    value = found[kind]
    if sign == ">":
        value = value.partition("<")[0] if lead == "<" else ""
    elif kind == "bare":
        value = value.partition("&")[0] if lead in ("?", "&") else value.rstrip(",;\"'")
    if not is_secret_value(name, value, level) or re.match(_CODE, value) or not value.strip("{}[]|>-=,"):
        return None
    is_certain = sign in ("=", "=>", ":=", ">") or (sign == ":" and (kind != "bare" or looks_like_credential(value)))
    is_option = name.startswith("--") and not value.startswith("-") and looks_like_credential(value)
    is_yaml = sign == ":" and name != "passwd" and _fills_line(found, len(name))  # nsswitch.conf has `passwd: files`.
    return Mention(found.start(kind), found.start(kind) + len(value), is_certain or is_option or is_yaml)


def _fills_line(found: re.Match[str], name_length: int) -> bool:
    text, start = found.string, found.start() - name_length
    before = text[max(start - 80, 0) : start]
    return "\n" in text and not before.rpartition("\n")[2].strip(" -") and text[found.end() : found.end() + 1] in "\r\n"


def levels(mapping: dict[Any, Any], name: str, inherited: Secrecy) -> Iterator[tuple[Any, Any, str, Secrecy]]:
    """Each key and value of a mapping that stands under `name`, with the name that counts for it and its secrecy."""
    if inherited != "no" and not _OF_A_CALL.isdisjoint(mapping):  # A state or a job whose id is such a name.
        inherited = "no"
    for key, value in mapping.items():
        label = key if isinstance(key, str) else ""
        if label in ("value", "val"):  # As in {name: DB_PASSWORD, value: x}.
            label = next((each for each in (mapping.get("key"), mapping.get("name")) if isinstance(each, str)), label)
        if (own := secrecy(label)) == "no" and inherited != "no" and not is_about(key if isinstance(key, str) else ""):
            is_one_of_many = not _PLURALS.isdisjoint(_words(name)[-1:])
            is_the_value = is_one_of_many or _STILL_SECRET.issuperset(_words(label))
            yield key, value, label if is_one_of_many else name, inherited if is_the_value else "maybe"
        else:
            yield key, value, label, own
