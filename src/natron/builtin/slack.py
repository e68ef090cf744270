"""Messages to Slack, through its API or an incoming webhook."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from natron.sdk import (
    Action,
    ArgumentError,
    CommandError,
    Context,
    Footprint,
    Irreversible,
    Plan,
    ReadContext,
    Report,
    function,
    state,
)
from natron.sdk.keywords import setting


def _configured(ctx: ReadContext, key: str) -> Any:
    """`slack.api_key`, or `api_key` under `slack`."""
    section = setting(ctx, "slack")
    return setting(ctx, f"slack.{key}") or (section.get(key) if isinstance(section, Mapping) else None)


def _credential(ctx: ReadContext, key: str, given: str | None) -> str:
    if not (value := given or _configured(ctx, key)):
        raise ArgumentError(f"Slack needs '{key}', as an argument or as the setting slack.{key}")
    ctx.secrets.add(str(value))
    return str(value)


def _post(ctx: Context, url: str, fields: Mapping[str, Any], headers: Mapping[str, str]) -> dict[str, Any]:
    body = json.dumps({key: value for key, value in fields.items() if value is not None}, default=str)
    headers = {"Content-Type": "application/json; charset=utf-8", **headers}
    answer = ctx.call("http.query", url, "POST", data=body, header_dict=headers)
    if "error" in answer:
        raise CommandError(ctx.secrets.redact(f"Slack did not take the message: {answer['error']}"))
    return answer


@function("slack.post_message")
def post_message(
    ctx: Context,
    channel: str,
    message: str,
    from_name: str | None = None,
    api_key: str | None = None,
    icon: str | None = None,
    attachments: Any = None,
    blocks: Any = None,
) -> bool:
    """Post a message with a bot's token, which is `api_key` or the setting `slack.api_key`.

    The setting `slack.api_url` names another server with Slack's API.

    Example: natron call slack.post_message '#ops' 'The shop is deployed'
    """
    fields = {"channel": channel, "text": message, "username": from_name, "icon_url": icon}
    url = f"{str(_configured(ctx, 'api_url') or 'https://slack.com/api').rstrip('/')}/chat.postMessage"
    token = {"Authorization": f"Bearer {_credential(ctx, 'api_key', api_key)}"}
    body = _post(ctx, url, fields | {"attachments": attachments, "blocks": blocks}, token)["body"]
    try:
        verdict = json.loads(body)
    except ValueError:
        verdict = None
    if not isinstance(verdict, dict) or not verdict.get("ok"):  # A refusal has the status 200 too.
        reason = verdict.get("error") if isinstance(verdict, dict) else "the answer is not from its API"
        raise CommandError(f"Slack did not take the message: {reason}")
    return True


@function("slack.call_hook")
def call_hook(
    ctx: Context,
    message: str,
    attachment: str | None = None,
    color: str = "good",
    short: bool = False,
    identifier: str | None = None,
    channel: str | None = None,
    username: str | None = None,
    icon_emoji: str | None = None,
) -> bool:
    """Post a message to an incoming webhook. `identifier` is its URL, or the part of that after `/services/`."""
    hook = _credential(ctx, "identifier", identifier)
    fields: dict[str, Any] = {"channel": channel, "username": username, "icon_emoji": icon_emoji}
    if attachment:
        detail = {"fallback": message, "color": color, "pretext": message}
        fields["attachments"] = [detail | {"fields": [{"value": attachment, "short": short}]}]
    else:
        fields["text"] = message
    _post(ctx, hook if "://" in hook else f"https://hooks.slack.com/services/{hook}", fields, {})
    return True


@state("slack.post_message", manages=[])
def posted(
    ctx: ReadContext,
    name: str,
    message: str,
    channel: str | None = None,
    from_name: str | None = None,
    api_key: str | None = None,
    icon: str | None = None,
    webhook: str | None = None,
    username: str | None = None,
    icon_emoji: str | None = None,
    attachment: str | None = None,
    color: str = "good",
    short: bool = False,
) -> Plan:
    """Post a message on every run, through `webhook` if that is given, and else through the API."""
    if api_key and webhook:
        raise ArgumentError("Please specify only either api_key or webhook.")
    if not webhook and not channel:
        raise ArgumentError("Slack channel is missing.")
    _credential(ctx, "identifier" if webhook else "api_key", webhook or api_key)

    def send(ctx: Context) -> None:
        if webhook:
            call_hook(ctx, message, attachment, color, short, webhook, channel, username, icon_emoji)
        else:
            post_message(ctx, str(channel), message, from_name, api_key, icon)

    return Plan(
        Action(
            send,
            would=Report(f"The following message is to be sent to Slack: {message}", result=True),
            done=Report(f"Sent message: {name}"),
            footprint=Footprint(),
            reversal=Irreversible("a message that was sent cannot be taken back"),
        )
    )
