"""The links through which one of several programs stands for a generic name, such as `editor`."""

from __future__ import annotations

import os

from natron.sdk import Context, function

FOLDER = "/etc/alternatives"


@function("alternatives.show_current", read_only=True)
def show_current(ctx: Context, name: str) -> str | bool:
    """The path that a name stands for now; False if there is no such alternative."""
    link = ctx.files.inspect(os.path.join(FOLDER, name), follow=False)
    return link.target if link and link.kind == "link" else False


@function("alternatives.check_installed", read_only=True)
def check_installed(ctx: Context, name: str, path: str) -> bool:
    """Whether a name stands for this path now."""
    return show_current(ctx, name) == path
