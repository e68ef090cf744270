"""What users name, one package or file for each subject. `index.tsv` says which subject has which family."""
