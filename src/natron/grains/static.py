"""The `grains` file of a config folder."""

from __future__ import annotations

import os
from typing import Any

from natron.config import Config
from natron.errors import ConfigError, Position


def grains_file(opts: Config) -> str:
    """The file that `grains.setval` writes. Each proxy minion has its own."""
    folder = opts.paths.config
    return os.path.join(folder, "proxy.d", opts["id"], "grains") if opts.role == "proxy" else f"{folder}/grains"


def grains_files(opts: Config) -> list[str]:
    """The files that hold static grains, lowest precedence first."""
    return [grains_file(opts)]


def own_grains(opts: Config) -> tuple[bytes | None, dict[str, Any]]:
    """The bytes and the grains that an edit starts from."""
    path = grains_file(opts)
    grains = read_grains_file(path)
    if not os.path.exists(path):
        return None, grains
    with open(path, "rb") as file:
        return file.read(), grains


def read_grains_file(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            text = file.read().decode("utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, UnicodeDecodeError) as error:
        raise ConfigError(f"Cannot read the grains file: {error}", position=Position(path)) from None
    from natron.data.yamlio import load_yaml

    grains = load_yaml(text, source=path)
    if grains is not None and not isinstance(grains, dict):
        raise ConfigError("The grains file must hold lines of 'name: value'", position=Position(path))
    return grains or {}
