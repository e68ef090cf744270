"""A server's interfaces, routes and sockets."""
