"""Authorised keys, known hosts and key files of OpenSSH."""
