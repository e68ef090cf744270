"""What many subjects share of the machine: files, processes and the ids of accounts."""
