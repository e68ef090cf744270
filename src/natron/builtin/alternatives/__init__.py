"""The links that choose among several programs of one name."""
