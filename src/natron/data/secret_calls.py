"""The secrets among a call's positional arguments. A master finds them here without importing the function."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from natron.data.secret_names import may_name_secrets, secrecy

_PLACES = {
    "shadow.gen_password x509.create_crl x509.create_csr x509.encode_private_key x509.get_private_key_size": 0,
    "x509.verify_private_key nacl.enc nacl.sealedbox_encrypt nacl.secretbox_encrypt": 0,
    "hashutil.github_signature hashutil.hmac_compute hashutil.hmac_signature mysql.verify_login random.shadow_hash": 1,
    "shadow.set_password x509.create_csr x509.get_private_key_size x509.get_public_key sdb.set": 1,
    "rabbitmq.add_user rabbitmq.change_password rabbitmq.check_password ssh_pki.get_public_key": 1,
    "mysql.user_chpass mysql.user_create mysql.user_exists x509.create_private_key x509.encode_private_key": 2,
    "cryptdev.set_crypttab ssh_pki.create_private_key": 2,
    "x509.verify_private_key x509.verify_signature tls.create_pkcs12 webutil.useradd webutil.verify": 2,
    "mysql.user_chpass mysql.user_create mysql.user_exists postgres.datadir_init x509.create_crl": 3,
    "slack.post_message x509.encode_certificate x509.encode_private_key": 3,
    "slack.call_hook svn.info svn.status svn.update x509.create_certificate x509.encode_certificate": 4,
    "svn.switch x509.encode_certificate": 5,
    "archive.cmd_unzip archive.unzip smtp.send_msg": 7,
}
POSITIONS: dict[str, list[int]] = {}
"""A test holds this against every built-in signature."""
for _names, _place in _PLACES.items():
    for _name in _names.split():
        POSITIONS.setdefault(_name, []).append(_place)

_FAMILIES = {f"{name.partition('.')[0]}." for name in POSITIONS}
_SETTERS = ("set", "setval", "update", "append", "config_set", "cas")
_GETTERS = ("get", "fetch", "raw", "option", "getval", "pop")
_FUNCTION_KEYS = ("fun", "function", "name")
_ARGUMENT_KEYS = ("arg", "args", "job_args")


def may_hold_secrets(text: str) -> bool:
    """A quick test of data that is written out as text, which most data fails."""
    return may_name_secrets(text) or any(map(text.__contains__, _FAMILIES))


def named_arguments(fun: str, args: Sequence[Any]) -> list[dict[str, Any]]:
    """The arguments that may be secret, each under a name that says so."""
    found = [{"password": args[place]} for place in POSITIONS.get(fun, ()) if place < len(args)]
    if len(args) > 2:
        from natron.data.positions import salts_order

        found += [{key: value} for key, value in zip(salts_order(fun), args, strict=False) if secrecy(key) == "yes"]
    member = fun.rpartition(".")[2]
    if member in _SETTERS and len(args) > 1 and isinstance(args[0], str):
        found.append({args[0]: args[1]})
    elif fun not in POSITIONS and len(args) > 1 and secrecy(member) == "yes":  # A user's own, such as app.set_token.
        found.append({member: args[-1]})
    for place, word in enumerate(args[:-1]):
        if isinstance(word, str) and _is_function(word):  # One function runs another, as publish.publish does.
            rest = args[place + 1 :]
            found += named_arguments(word, rest[0] if isinstance(rest[0], list) else rest)
            break
    return found


def named_keywords(fun: str, kwargs: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The same for keywords that are secret though their names do not say so."""
    keys: tuple[str, ...] = ("sk", "key", *(["data"] if fun in POSITIONS else [])) if fun.startswith("nacl.") else ()
    if fun == "slack.call_hook":
        keys = ("identifier",)
    return [{"password": kwargs[key]} for key in keys if key in kwargs]


def described_call(mapping: dict[Any, Any]) -> list[dict[str, Any]]:
    """The same for a call that is written as data, as in a schedule or an orchestration step."""
    for key in _ARGUMENT_KEYS:
        if isinstance(args := mapping.get(key), list):
            names = (mapping.get(each) for each in _FUNCTION_KEYS)
            return next((named_arguments(name, args) for name in names if isinstance(name, str)), [])
    return []


def looked_up(fun: str, args: Sequence[Any], kwargs: dict[str, Any]) -> str:
    """The key whose value a call such as `config.get mysql.pass` gives, or an empty string."""
    key = args[0] if args else kwargs.get("key")
    return key if fun.rpartition(".")[2] in _GETTERS and isinstance(key, str) else ""


def _is_function(word: str) -> bool:
    family, _, member = word.partition(".")
    return family.isidentifier() and member.isidentifier()
