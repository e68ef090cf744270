"""Remembers how state runs left files and services, so that a later change shows as drift."""

from __future__ import annotations

import os

from natron.config import Config


def baseline_folder(opts: Config) -> str:
    return os.path.join(opts.paths.state, "drift")


def drop_baseline(opts: Config) -> None:
    """For changes made with the watch off. Once it is on again, a repair from the old baseline would undo them."""
    if os.path.isdir(folder := baseline_folder(opts)):
        import shutil

        shutil.rmtree(folder, ignore_errors=True)
