"""The lasting configuration of a server's interfaces and routes: the `ip` functions and the `network` states."""
