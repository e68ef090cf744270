"""Packages, through apt, dnf, zypper, apk, pacman or FreeBSD's pkg."""
