"""Remote execution and configuration management that runs Salt trees.

The public surface is `natron.sdk`, `natron.testing` and `natron.client`. Every other module is private.
"""

__version__ = "1.0.0"

SALT_VERSION_INFO = (3008, 4)
"""The Salt release whose behaviour Natron follows. Trees branch on it through the `saltversion` grain."""
SALT_VERSION = ".".join(map(str, SALT_VERSION_INFO))
