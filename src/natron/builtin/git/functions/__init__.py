"""Git repositories.

Every function takes `user` to run as, `git_opts` for git itself and `ignore_retcode`. Those that reach a remote take
`identity` (key files or `salt://` URLs), or `https_user` and `https_pass`. `opts` are further words for the subcommand.
"""
