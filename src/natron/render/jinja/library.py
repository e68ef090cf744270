"""Salt's filters, tests and global functions."""

from __future__ import annotations

from typing import Any

from natron.data.serializers import dump_json, load_json
from natron.data.yamlio import dump_yaml, load_yaml


def install(environment: Any) -> None:
    environment.filters.update(
        load_yaml=lambda value: load_yaml(str(value)),
        load_json=lambda value: load_json(str(value)),
        load_text=str,
        json=lambda value: dump_json(value, sort_keys=True),
        yaml=lambda value, flow_style=True: dump_yaml(value, default_flow_style=flow_style).strip(),
    )
