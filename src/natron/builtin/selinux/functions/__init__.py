"""SELinux: its mode, booleans and modules, and the labels of files and ports."""
