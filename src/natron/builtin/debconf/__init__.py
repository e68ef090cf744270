"""Answers to the questions of Debian packages."""
