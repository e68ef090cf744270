"""Start a job on a Jenkins server."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from natron.fileserver.http import explaining, http_client
from natron.sdk import ArgumentError, CommandError, Context, function


@function("jenkins.build_job")
def build_job(ctx: Context, name: str, parameters: Mapping[str, Any] | None = None) -> bool:
    """Put a build of the job `name`, or `FOLDER/NAME`, in the queue. It does not wait for the build.

    The settings `jenkins.url`, `jenkins.user` and `jenkins.password` may also stand as keys under `jenkins`.

    Example: natron call jenkins.build_job deploy-shop parameters='{version: 42}'
    """
    url, user, password = (
        ctx.call("config.get", f"jenkins.{key}") or ctx.call("config.get", f"jenkins:{key}")
        for key in ("url", "user", "password")
    )
    if not url:
        raise ArgumentError("The setting jenkins.url is missing")
    ctx.secrets.add(password := str(password or ""))
    job = "".join(f"job/{quote(part, safe='')}/" for part in name.split("/"))
    login = (str(user), password) if user else None
    with explaining(url), http_client(ctx.opts, base_url=url, auth=login, follow_redirects=False) as client:
        headers = {}
        with contextlib.suppress(ValueError, KeyError, TypeError):  # A server may have no crumbs.
            crumb = client.get("crumbIssuer/api/json").json()
            headers[crumb["crumbRequestField"]] = crumb["crumb"]
        answer = client.post(job + ("buildWithParameters" if parameters else "build"), data=parameters, headers=headers)
    # The redirect is for a build that is in the queue already.
    if answer.status_code != 201 and "/queue/item/" not in answer.headers.get("location", ""):
        raise CommandError(f"Jenkins did not queue {name}: {answer.status_code} {answer.reason_phrase}")
    return True
