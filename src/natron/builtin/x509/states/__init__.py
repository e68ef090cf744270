"""X.509 keys, certificates, signing requests and revocation lists.

Each state also takes `user`, `group`, `mode`, `makedirs`, `dir_mode`, `backup` and `follow_symlinks`, as `file.managed`
does. None shows a file's content in its changes.
"""
