"""Make HTTP requests from the master, as reactors do to call a webhook."""

from __future__ import annotations

from typing import Any

from natron.sdk import Context, runner


@runner("http.query")
def query(ctx: Context, url: str, output: bool = True, **options: Any) -> Any:
    """Send a request. The options and the answer are those of the execution function `http.query`.

    Example: natron run http.query https://example.com/hook method=POST data='done'
    """
    return ctx.call("http.query", url, **options)
