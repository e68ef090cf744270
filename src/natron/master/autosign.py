"""The settings that accept or reject a new key with no operator."""

from __future__ import annotations

import logging
import os
import stat
from typing import Literal

from natron.config import Config
from natron.config.places import in_config_folder
from natron.master.permissions import name_matches

log = logging.getLogger(__name__)


def first_status(opts: Config, minion_id: str) -> Literal["accepted", "rejected", "pending"]:
    """The files are read each time, so an edit needs no restart."""
    try:
        if _lists(opts, "autoreject_file", minion_id):
            return "rejected"
        if opts.auto_accept or _lists(opts, "autosign_file", minion_id):
            return "accepted"
    except (OSError, ValueError) as error:
        log.warning("New keys stay pending: %s", error)
    return "pending"


def _lists(opts: Config, setting: str, minion_id: str) -> bool:
    if not (name := opts.get(setting)):
        return False
    path = in_config_folder(opts, name)
    if not os.path.exists(path):
        return False
    with open(path, encoding="utf-8-sig") as file:
        if os.fstat(file.fileno()).st_mode & (stat.S_IWOTH | stat.S_IWGRP):
            raise PermissionError(f"other users can write to the {setting} {path}")
        patterns = (line.strip() for line in file)
        return any(name_matches(each, minion_id) for each in patterns if each and not each.startswith("#"))
