"""The handlers in `natron.master.operations`. Each takes the master and the peer, then the request's parameters."""
