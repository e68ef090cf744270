"""Remembers how state runs left files and services, so that a later change shows as drift."""
