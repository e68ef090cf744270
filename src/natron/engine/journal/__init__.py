"""What recent runs did on this machine, and how to take it back."""
