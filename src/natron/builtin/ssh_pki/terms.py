"""What a certificate is to say: the request, as a signing policy allows it."""

from __future__ import annotations

import os
import re
import secrets
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.serialization import SSHCertificate, SSHCertificateBuilder, SSHCertificateType

from natron.builtin import x509
from natron.builtin.ssh_pki import keys
from natron.sdk import ArgumentError, Context, ReadContext
from natron.sdk.arguments import as_bool, as_names, converting

REQUESTABLE = (
    *("cert_type", "public_key", "serial_number", "not_before", "not_after", "ttl", "critical_options", "extensions"),
    *("valid_principals", "all_principals", "key_id"),
)
"""All that another minion may ask for."""
KEYWORDS = (
    *REQUESTABLE,
    *("private_key", "private_key_passphrase", "signing_private_key", "signing_private_key_passphrase", "copypath"),
)
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_CLOCK_SKEW = 300
_USUAL_TTL = {"host": "30d", "user": "24h"}
_USUAL_MARGIN = {"host": "7d", "user": "1h"}


def seconds_in(span: Any) -> int:
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?)([smhdw]?)", str(span))):
        raise ArgumentError(f"{span!r} is not a length of time, such as 3600, 12h or 30d")
    return int(float(found[1]) * _UNITS[found[2]])


def readable(options: Mapping[bytes, bytes]) -> dict[str, str | bool]:
    return {key.decode(errors="replace"): value.decode(errors="replace") or True for key, value in options.items()}


def _principals(policy: Mapping[str, Any], asked: Mapping[str, Any]) -> list[str]:
    """None at all makes a certificate valid for every name, so that happens only where it is asked for."""
    allowed = as_names(policy.get("allowed_valid_principals") or policy.get("valid_principals") or [])
    wanted = as_names(asked.get("valid_principals") or policy.get("default_valid_principals") or allowed)
    if as_bool(asked.get("all_principals", False)):
        if asked.get("valid_principals"):
            raise ArgumentError("Give only one of 'valid_principals' and 'all_principals'")
        if allowed or as_bool(policy.get("all_principals", True)):
            return allowed
        raise ArgumentError("The signing policy does not allow 'all_principals'")
    if granted := [each for each in wanted if not allowed or each in allowed]:
        return granted
    raise ArgumentError(
        "The signing policy allows none of the principals" if wanted else "Give 'valid_principals', or 'all_principals'"
    )


def _options(kind: str, policy: Mapping[str, Any], asked: Mapping[str, Any]) -> dict[str, str | bool]:
    parts = [policy.get(f"default_{kind}") or {}, asked.get(kind) or {}, policy.get(kind) or {}]
    if not all(isinstance(each, Mapping) for each in parts):
        raise ArgumentError(f"'{kind}' must be a mapping, such as {{permit-pty: True}}")
    allowed = as_names(policy.get(f"allowed_{kind}", ["*"]))
    parts[1] = {key: value for key, value in parts[1].items() if "*" in allowed or key in allowed}
    merged = {str(key): value for part in parts for key, value in part.items()}
    return {key: value is True or str(value) for key, value in merged.items() if value}


class Terms(NamedTuple):
    cert_type: str
    public_key: str
    principals: list[str]
    key_id: str
    critical_options: dict[str, str | bool]
    extensions: dict[str, str | bool]
    serial_number: int | None
    not_before: int | None
    not_after: int | None
    ttl: int
    max_ttl: int | None

    @classmethod
    def under(cls, ctx: ReadContext, policy: Mapping[str, Any], asked: Mapping[str, Any]) -> Terms:
        given = {**asked, **policy}
        if str(given.get("cert_type")) not in _USUAL_TTL:
            raise ArgumentError("'cert_type' must be user or host")
        if not (subject := given.get("public_key") or given.get("private_key")):
            raise ArgumentError("A certificate needs a 'public_key' or a 'private_key'")
        limit = policy.get("max_ttl") or policy.get("ttl")
        ttl = seconds_in(asked.get("ttl") or policy.get("ttl") or limit or _USUAL_TTL[given["cert_type"]])
        with converting("An argument of the certificate"):
            start, end = (
                int(x509.moment(given[key]).timestamp()) if key in given else None
                for key in ("not_before", "not_after")
            )
            return cls(
                given["cert_type"],
                keys.public_line(keys.public_key(ctx, subject, given.get("private_key_passphrase"))),
                _principals(policy, asked),
                str(given.get("key_id", "")),
                _options("critical_options", policy, asked),
                _options("extensions", policy, asked),
                x509.serial_number(given["serial_number"]) if "serial_number" in given else None,
                start,
                end,
                min(ttl, seconds_in(limit)) if limit else ttl,
                seconds_in(limit) if limit else None,
            )

    def sign(self, signer: Any) -> SSHCertificate:
        now = int(time.time())
        end = self.not_after or now + self.ttl
        with x509.explained("the certificate's values"):
            builder = (
                SSHCertificateBuilder()
                .type(SSHCertificateType[self.cert_type.upper()])
                .public_key(keys.load_public(self.public_key.encode(), "the key"))
                .serial(secrets.randbits(64) if self.serial_number is None else self.serial_number)
                .key_id(self.key_id.encode())
                .valid_after(self.not_before or now)
                .valid_before(min(end, now + self.max_ttl) if self.max_ttl else end)
            )
            names = [each.encode() for each in self.principals]
            builder = builder.valid_principals(names) if names else builder.valid_for_all_principals()
            for key, value in self.critical_options.items():
                builder = builder.add_critical_option(key.encode(), b"" if value is True else str(value).encode())
            for key, value in self.extensions.items():
                builder = builder.add_extension(key.encode(), b"" if value is True else str(value).encode())
            return builder.sign(signer)

    def drift(self, have: SSHCertificate, signer: str, ttl_remaining: Any) -> dict[str, Any]:
        """Why a certificate must be issued again."""
        names, key_id = (
            [each.decode(errors="replace") for each in have.valid_principals],
            have.key_id.decode(errors="replace"),
        )
        usual = min(seconds_in(_USUAL_MARGIN[self.cert_type]), self.ttl // 2)
        left, margin = have.valid_before - time.time(), usual if ttl_remaining is None else seconds_in(ttl_remaining)
        has_fixed_end = self.not_after and not (self.max_ttl and self.not_after > time.time() + self.max_ttl)
        longest = self.max_ttl if self.not_after else self.ttl
        reasons = {
            "cert_type": have.type.name.lower() != self.cert_type and self.cert_type,
            "private_key": keys.public_line(have.public_key()) != self.public_key,
            "signing_private_key": keys.public_line(have.signature_key()) != signer or not _is_intact(have),
            "principals": {*names} != {*self.principals}
            and {"added": sorted({*self.principals} - {*names}), "removed": sorted({*names} - {*self.principals})},
            "key_id": key_id != self.key_id and {"old": key_id, "new": self.key_id},
            "critical_options": readable(have.critical_options) != self.critical_options,
            "extensions": readable(have.extensions) != self.extensions,
            "serial_number": self.serial_number not in (None, have.serial),
            "not_before": self.not_before != have.valid_after
            if self.not_before
            else have.valid_after > time.time() + _CLOCK_SKEW,
            "expiration": self.not_after != have.valid_before if has_fixed_end else left < margin,
            "ttl": longest and left > longest + _CLOCK_SKEW,
        }
        return {key: reason for key, reason in reasons.items() if reason}


def _is_intact(certificate: SSHCertificate) -> bool:
    try:
        certificate.verify_cert_signature()
    except (InvalidSignature, ValueError):
        return False
    return True


def _signing_key(ctx: ReadContext, given: Mapping[str, Any]) -> Any:
    if not given.get("signing_private_key"):
        raise ArgumentError("A certificate needs a 'signing_private_key', or a 'signing_policy' that has one")
    return keys.private_key(ctx, given["signing_private_key"], given.get("signing_private_key_passphrase"))


def public_part(ctx: ReadContext, policy: Mapping[str, Any]) -> dict[str, Any]:
    rules = (*REQUESTABLE, "minions", "max_ttl")
    shown = {key: value for key, value in policy.items() if key in rules or key.startswith(("allowed_", "default_"))}
    return shown | {"signing_public_key": keys.public_line(_signing_key(ctx, policy).public_key())}


def issue(ctx: Context, terms: Terms, given: Mapping[str, Any]) -> bytes:
    """Sign here, with the key that `given` names."""
    certificate = terms.sign(_signing_key(ctx, given))
    data = certificate.public_bytes() + b"\n"
    if folder := given.get("copypath"):
        os.makedirs(folder, exist_ok=True)
        ctx.files.write_atomically(os.path.join(folder, f"{certificate.serial:x}.crt"), data)
    return data


class Issuer:
    """Gets one certificate signed: here, or by the minion `ca_server`."""

    def __init__(self, ctx: Context, ca_server: str | None, policy: str | None, asked: Mapping[str, Any]) -> None:
        if ca_server and not policy:
            raise ArgumentError("A 'ca_server' needs a 'signing_policy'")
        self._remote = (ca_server, policy) if ca_server and policy else None
        if self._remote:
            rules = x509.ask_authority(ctx, *self._remote, {}, True, "ssh_pki")
        else:
            rules = x509.named_policy(ctx, policy, "ssh_signing_policies") if policy else {}
        self._asked, self._given = asked, {**asked, **rules}
        self.signer: str = (rules if self._remote else public_part(ctx, self._given))["signing_public_key"]
        self.terms = Terms.under(ctx, rules, asked)

    def issue(self, ctx: Context) -> bytes:
        if not self._remote:
            return issue(ctx, self.terms, self._given)
        request = {key: value for key, value in self._asked.items() if key in REQUESTABLE}
        request |= {key: str(request[key]) for key in ("not_before", "not_after") if key in request}
        answer = x509.ask_authority(
            ctx, *self._remote, request | {"public_key": self.terms.public_key}, False, "ssh_pki"
        )
        return keys.load_certificate(str(answer).encode(), "the authority's answer").public_bytes() + b"\n"
