"""X.509 keys, certificates, requests and revocation lists, on `cryptography`."""
