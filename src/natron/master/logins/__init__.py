"""External authentication: who a password proves someone to be, and the tokens that remember it."""
