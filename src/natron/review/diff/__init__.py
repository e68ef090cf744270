"""What an edit of the trees would do to every minion."""
