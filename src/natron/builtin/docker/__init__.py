"""Containers, images, networks and volumes."""
