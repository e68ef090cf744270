"""The built-in external pillars."""

BUILT_IN = {
    "cmd_json": "command",
    "cmd_yaml": "command",
    "file_tree": "file_tree",
    "git": "git",
    "gpg": "gpg",
    "http_json": "web",
    "http_yaml": "web",
    "nacl": "nacl",
    "nodegroups": "nodegroups",
    "postgres": "postgres",
    "reclass": "reclass",
    "stack": "stack",
}
"""The file that holds each one, as a function of the same name."""
