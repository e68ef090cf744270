"""LVM's physical volumes, volume groups and logical volumes."""
