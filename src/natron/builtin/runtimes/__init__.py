"""Versions of Ruby and Python, through rbenv, pyenv and RVM."""
