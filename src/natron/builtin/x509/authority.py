"""Signing policies, and signing for other minions."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from cryptography import x509

from natron.builtin.x509 import inputs, material
from natron.builtin.x509.describing import colon_hex
from natron.builtin.x509.drafts import NAME_KEYWORDS, REQUESTABLE, Draft
from natron.builtin.x509.names import name_attributes, respelled
from natron.sdk import ArgumentError, CommandError, Context
from natron.sdk.arguments import as_list

_PATIENCE = 30
_RIVALS = {"days_valid": ("not_before", "not_after"), "subject": NAME_KEYWORDS}


def named_policy(ctx: Context, name: str, setting: str = "x509_signing_policies") -> dict[str, Any]:
    found = (ctx.pillar.get(setting) or {}).get(name) or (ctx.call("config.get", setting) or {}).get(name)
    if not found:
        raise CommandError(f"There is no signing policy {name} in {setting}")
    return {key: value for part in as_list(found) for key, value in part.items()}


def _public_part(ctx: Context, policy: Mapping[str, Any]) -> dict[str, Any]:
    shown = {key: value for key, value in policy.items() if key in (*REQUESTABLE, "minions")}
    if policy.get("signing_cert"):
        shown["signing_cert"] = material.pem(inputs.certificate(ctx, policy["signing_cert"]))
    return shown


def _under(policy: Mapping[str, Any], asked: Mapping[str, Any]) -> dict[str, Any]:
    """A request as a policy allows it. Whatever the policy sets cannot be got around by another keyword."""
    policy, asked = respelled(policy), respelled(asked)
    overruled = {rival for key, rivals in _RIVALS.items() if key in policy for rival in rivals}
    if not policy.keys().isdisjoint(NAME_KEYWORDS):
        overruled.add("subject")
    merged = {key: value for key, value in asked.items() if key not in overruled} | dict(policy)
    own, theirs = policy.get("subject"), asked.get("subject")
    if isinstance(own, Mapping) and isinstance(theirs, Mapping):
        merged["subject"] = respelled(theirs) | respelled(own)
    elif isinstance(own, list) and isinstance(theirs, list):
        merged["subject"] = own + theirs
    return merged


def ask_authority(
    ctx: Context, ca_server: str, policy: str, request: Mapping[str, Any], policy_only: bool, family: str = "x509"
) -> Any:
    arguments = {"signing_policy": policy, "kwargs": dict(request), "get_signing_policy_only": policy_only}
    call = (f"{family}.sign_remote_certificate", [arguments | {"__kwarg__": True}])
    returns = ctx.call("publish.publish", [ca_server], *call, "list", timeout=_PATIENCE)
    if ca_server not in returns:
        hint = f"Check that it is up, and that the master's 'peer' setting allows {call[0]}"
        raise CommandError(f"The certificate authority {ca_server} did not answer", hint=hint)
    if not isinstance(answer := returns[ca_server], Mapping) or answer["errors"]:
        raise CommandError(
            f"{ca_server} refused: {'; '.join(answer['errors']) if isinstance(answer, Mapping) else answer}"
        )
    return answer["data"]


class Issuer:
    """Gets one certificate signed: here, or by the minion `ca_server`."""

    def __init__(self, ctx: Context, ca_server: str | None, policy: str | None, asked: Mapping[str, Any]) -> None:
        if ca_server and not policy:
            raise ArgumentError("A 'ca_server' needs a 'signing_policy'")
        self._remote = (ca_server, policy) if ca_server and policy else None
        rules = (
            ask_authority(ctx, *self._remote, {}, True) if self._remote else named_policy(ctx, policy) if policy else {}
        )
        self.draft = Draft(ctx, _under(rules, asked), remote=bool(self._remote))
        self._asked = asked

    def issue(self, ctx: Context) -> x509.Certificate:
        if not self._remote:
            return _sign(ctx, self.draft)
        request = {key: value for key, value in self._asked.items() if key in REQUESTABLE}
        request |= {key: str(request[key]) for key in ("not_before", "not_after") if key in request}
        request["public_key"] = material.public_pem(self.draft.public_key)
        if "csr" in request:
            request["csr"] = material.pem(inputs.request(ctx, request["csr"]))
        return inputs.certificate(ctx, ask_authority(ctx, *self._remote, request, False))


def _sign(ctx: Context, draft: Draft) -> x509.Certificate:
    certificate = draft.sign()
    if folder := draft.given.get("copypath"):
        common_name = re.sub(r"[^\w.*@-]", "_", name_attributes(draft.subject).get("CN", ""))
        prefix = f"{common_name}-" if draft.given.get("prepend_cn") else ""
        os.makedirs(folder, exist_ok=True)
        path = os.path.join(folder, f"{prefix}{colon_hex(certificate.serial_number).replace(':', '').lower()}.crt")
        ctx.files.write_atomically(path, material.pem(certificate).encode())
    return certificate


def _admits(ctx: Context, target: str, minion: str) -> bool:
    if "@" in target or " " in target:
        arguments = {"expr": target, "minion_id": minion, "__kwarg__": True}
        return ctx.call("publish.runner", "match.compound_matches", [arguments]) == minion
    return fnmatchcase(minion, target)


def check_requester(ctx: Context, name: str, policy: Mapping[str, Any]) -> None:
    """Fail unless the policy is for the minion that published this job."""
    if "minions" in policy:
        if not isinstance(policy["minions"], str):
            raise CommandError(f"The 'minions' of the signing policy {name} must be one glob or compound expression")
        if not ctx.job.peer:
            raise CommandError(f"The signing policy {name} is for minions, and no minion published this job")
        if not _admits(ctx, policy["minions"], ctx.job.peer):
            raise CommandError(f"{ctx.job.peer} may not use the signing policy {name}")


def policy_of(ctx: Context, name: str, ca_server: str | None) -> dict[str, Any]:
    """A policy of this minion or of `ca_server`, without its secrets."""
    return ask_authority(ctx, ca_server, name, {}, True) if ca_server else _public_part(ctx, named_policy(ctx, name))


def answer_request(ctx: Context, name: str, request: Any, policy_only: bool) -> str | dict[str, Any]:
    """The certificate for the minion that published this job, or only the terms on which it would get one."""
    policy = named_policy(ctx, name)
    check_requester(ctx, name, policy)
    if not policy.get("signing_cert"):
        raise CommandError(f"The signing policy {name} has no 'signing_cert'")
    if policy_only:
        return _public_part(ctx, policy)
    if not isinstance(request, Mapping):
        raise ArgumentError("'kwargs' must be a mapping")
    asked = {key: value for key, value in request.items() if key in REQUESTABLE and value is not None}
    if any("-----BEGIN" not in str(asked[key]) for key in ("public_key", "csr") if key in asked):
        raise ArgumentError("A request must carry its key as PEM text, and not name a file")
    return material.pem(_sign(ctx, Draft(ctx, _under(policy, asked))))
