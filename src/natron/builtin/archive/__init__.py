"""Tar, zip and rar archives."""
