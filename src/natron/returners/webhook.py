"""Posts each return or event to a URL, as JSON."""

from __future__ import annotations

import hashlib
import hmac
import urllib.parse

from natron.returners._builtin import Record, Rejections, as_json, offer, public, settings
from natron.sdk import CommandError, Context

_ABOUT_THE_BODY = (400, 409, 413, 415, 422)


def _post(ctx: Context, records: list[Record]) -> Rejections:
    import httpx

    from natron.fileserver.http import http_client

    chosen, rejections = settings(ctx, records[0], "webhook"), {}
    if not (url := str(chosen.get("url") or "")):
        raise CommandError("The setting webhook.url is missing")
    host = urllib.parse.urlsplit(url).hostname  # The rest of a webhook's URL is often its password.
    headers = {"Content-Type": "application/json", **{str(k): str(v) for k, v in (chosen.get("headers") or {}).items()}}
    if token := chosen.get("token"):
        headers["Authorization"] = f"Bearer {token}"
    options = {key: chosen.get(key) for key in ("verify_ssl", "ca_bundle", "cert")}
    patience = float(chosen.get("timeout") or 30)
    with http_client(ctx.opts, timeout=patience, headers=headers, follow_redirects=False, **options) as client:
        for index, record in enumerate(records):
            body = as_json(public(record)).encode()
            about = {"Idempotency-Key": hashlib.sha256(body).hexdigest()}
            if secret := chosen.get("secret"):
                about["X-Natron-Signature"] = f"sha256={hmac.digest(str(secret).encode(), body, 'sha256').hex()}"
            try:
                response = client.post(url, content=body, headers=about)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                cause = type(error).__name__ if isinstance(error, httpx.LocalProtocolError) else str(error)
                raise CommandError(f"Cannot post to the webhook at {host}: {cause or type(error).__name__}") from None
            answered = f"The webhook at {host} answered {response.status_code} {response.reason_phrase}"
            if response.status_code in _ABOUT_THE_BODY:
                rejections[index] = answered
            elif not response.is_success:
                raise CommandError(answered)
    return rejections


offer("webhook", "Post JSON to `webhook.url`.", _post, _post)
