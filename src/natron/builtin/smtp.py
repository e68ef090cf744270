"""Mail, through an SMTP server."""

from __future__ import annotations

import mimetypes
import os
import smtplib
from collections.abc import Mapping
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from functools import partial
from typing import Any

from natron.fileserver.http import tls_context
from natron.sdk import (
    Action,
    ArgumentError,
    CommandError,
    Context,
    Footprint,
    Irreversible,
    Names,
    Plan,
    ReadContext,
    Report,
    function,
    state,
)
from natron.sdk.arguments import as_bool, as_int, converting
from natron.sdk.keywords import setting

_PATIENCE = 60


def _account(ctx: ReadContext, profile: str | None) -> dict[str, Any]:
    found = setting(ctx, profile) if profile else {}
    if not isinstance(found, Mapping):
        raise ArgumentError(f"The config, grains and pillar have no mail profile '{profile}'")
    return {key.removeprefix("smtp."): value for key, value in found.items()}


def _mail(sender: str, recipients: list[str], subject: str, text: str, attachments: list[str]) -> EmailMessage:
    mail = EmailMessage()
    with converting("A header of the mail"):
        mail["From"], mail["To"], mail["Subject"] = sender, ", ".join(recipients), subject
    mail["Date"], mail["Message-ID"] = formatdate(localtime=True), make_msgid(domain=os.uname().nodename)
    mail.set_content(text)
    for path in attachments:
        kind, packing = mimetypes.guess_type(path)
        main, _, sub = (kind if kind and not packing else "application/octet-stream").partition("/")
        with open(path, "rb") as file:
            mail.add_attachment(file.read(), maintype=main, subtype=sub, filename=os.path.basename(path))
    return mail


@function("smtp.send_msg")
def send_msg(
    ctx: Context,
    recipient: Names,
    message: str,
    subject: str = "Message from Natron",
    sender: str | None = None,
    server: str | None = None,
    use_ssl: bool = True,
    username: str | None = None,
    password: str | None = None,
    profile: str | None = None,
    attachments: Names | None = None,
) -> bool:
    """Send a mail through `server`, which is `HOST` or `HOST:PORT`. Its certificate is verified.

    With `use_ssl=False`, the mail goes in the clear, unless there is a login, which needs STARTTLS.
    `profile` names a setting with `smtp.server`, `smtp.tls`, `smtp.sender`, `smtp.username` and `smtp.password`.

    Example: natron call smtp.send_msg ops@example.com 'The shop is deployed' profile=mail
    """
    account: dict[str, Any] = {"server": server, "username": username, "password": password, "tls": use_ssl}
    account |= _account(ctx, profile)
    if not account["server"] or not (sender := sender or account.get("sender")):
        raise ArgumentError("A mail needs a 'server' and a 'sender', or a 'profile' that has them")
    server, trust = str(account["server"]), tls_context(True, ctx.opts.ca_bundle, ())
    host, _, port = server.partition(":") if server.count(":") == 1 else (server, "", "")
    with converting("The port or 'smtp.tls'"):
        number, is_wrapped = as_int(port or 0), as_bool(account["tls"])
    try:
        mail = _mail(sender, recipient, subject, message, attachments or [])
        connect = partial(smtplib.SMTP_SSL, context=trust) if is_wrapped else smtplib.SMTP
        with connect(host, number, timeout=_PATIENCE) as link:
            if account["username"]:
                if not is_wrapped:
                    link.starttls(context=trust)
                link.login(str(account["username"]), str(account["password"] or ""))
            refused = link.send_message(mail)
    except (OSError, UnicodeError) as error:
        raise CommandError(f"Cannot send the mail through {server}: {error}") from None
    if refused:
        raise CommandError(f"{server} refused the mail for {', '.join(refused)}, and took it for the others")
    return True


@state("smtp.send_msg", manages=[])
def sent(
    ctx: ReadContext,
    name: str,
    recipient: Names,
    subject: str,
    sender: str | None = None,
    profile: str | None = None,
    use_ssl: bool = True,
    attachments: Names | None = None,
) -> Plan:
    """Send the text `name` as a mail on every run, through the account that the setting `profile` describes."""
    if not _account(ctx, profile).get("server"):
        raise ArgumentError("A mail needs a 'profile' that has 'smtp.server'")
    return Plan(
        Action(
            lambda ctx: send_msg(
                ctx, recipient, name, subject, sender, None, use_ssl, None, None, profile, attachments
            ),
            would=Report(f"Need to send message to {', '.join(recipient)}: {name}", result=True),
            done=Report(f"Sent message to {', '.join(recipient)}: {name}"),
            footprint=Footprint(),
            reversal=Irreversible("a mail that was sent cannot be taken back"),
        )
    )
