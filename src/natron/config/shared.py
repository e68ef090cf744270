"""The master's settings that shape its minions' state runs."""

from __future__ import annotations

from typing import Any

from natron.config import table
from natron.config.settings import Config

STATE_SETTINGS = (
    "default_top",
    "env_order",
    "failhard",
    "jinja_env",
    "jinja_lstrip_blocks",
    "jinja_sls_env",
    "jinja_trim_blocks",
    "nodegroups",
    "renderer",
    "state_auto_order",
    "state_events",
    "state_top",
    "state_top_saltenv",
    "top_file_merging_strategy",
)


def state_settings(opts: Config) -> dict[str, Any]:
    """Those that the master's config changes. They win over a minion's own."""
    defaults = table.defaults("master")
    return {key: opts[key] for key in STATE_SETTINGS if opts.get(key) != defaults.get(key)}
