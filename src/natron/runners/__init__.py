"""Functions that run on the master. The file or package `NAME` holds the family `NAME.*`."""
