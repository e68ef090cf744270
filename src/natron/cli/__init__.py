"""The `natron` command: parse, call, print."""
