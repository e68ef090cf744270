"""The loggers that Salt's modules expect from `logging.getLogger`."""

from __future__ import annotations

import logging
from typing import Any

from natron.logs.handlers import add_salt_levels


class SaltLogger(logging.Logger):
    """It takes Salt's further keywords."""

    def _log(self, *args: Any, exc_info_on_loglevel: Any = None, once: bool = False, **kwargs: Any) -> None:
        if exc_info_on_loglevel:
            level = logging.getLevelNamesMapping().get(str(exc_info_on_loglevel).upper(), exc_info_on_loglevel)
            kwargs["exc_info"] = isinstance(level, int) and self.isEnabledFor(level)
        kwargs["stacklevel"] = kwargs.get("stacklevel", 1) + 1
        super()._log(*args, **kwargs)


def install_logger() -> None:
    add_salt_levels()
    if logging.getLoggerClass() is logging.Logger:
        logging.setLoggerClass(SaltLogger)
    for name in ("GARBAGE", "TRACE", "PROFILE"):
        setattr(logging, name, logging.getLevelNamesMapping()[name])
