"""Passwords that users write into URLs."""

from __future__ import annotations

import re

from natron.sdk import ReadContext

URL_LOGIN = re.compile(r"://(?:[^/@:\s]*:([^/@\s]+)|(?<=https://)([^/@\s]+))@")
"""Its groups are the password, or a token that stands alone."""


def hide_logins(ctx: ReadContext, *texts: object) -> None:
    """Keep any such password out of comments, logs and the job's history."""
    ctx.secrets.add(*(password or token for text in texts for password, token in URL_LOGIN.findall(str(text))))
