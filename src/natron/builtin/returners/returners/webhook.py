"""Posts each return or event to a URL, as JSON."""

from __future__ import annotations

import hashlib
import hmac
import time
import urllib.parse

from natron.builtin.returners.offering import Record, Verdicts, as_json, offer, public, settings
from natron.sdk import CommandError, Context

_ABOUT_THE_BODY = (400, 409, 413, 415, 422)
_TURN_SECONDS = 30


def _post(ctx: Context, records: list[Record]) -> Verdicts:
    import httpx

    from natron.fileserver.http import http_client

    chosen, deadline = settings(ctx, records[0], "webhook"), time.monotonic() + _TURN_SECONDS
    if not (url := str(chosen.get("url") or "")):
        raise CommandError("The setting webhook.url is missing")
    host = urllib.parse.urlsplit(url).hostname  # The rest of a webhook's URL is often its password.
    headers = {"Content-Type": "application/json", **{str(k): str(v) for k, v in (chosen.get("headers") or {}).items()}}
    if token := chosen.get("token"):
        headers["Authorization"] = f"Bearer {token}"
    options = {key: chosen.get(key) for key in ("verify_ssl", "ca_bundle", "cert")}
    patience = float(chosen.get("timeout") or 30)
    with http_client(ctx.opts, timeout=patience, headers=headers, follow_redirects=False, **options) as client:
        for record in records:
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
            if not response.is_success and response.status_code not in _ABOUT_THE_BODY:
                raise CommandError(answered)
            yield None if response.is_success else answered
            if time.monotonic() > deadline:
                return


offer("webhook", "Post JSON to `webhook.url`.", _post, _post)
