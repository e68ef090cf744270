"""Settings, read from Salt's config files and checked against one table of keys."""

from natron.config.settings import Config, Paths

__all__ = ["Config", "Paths"]
