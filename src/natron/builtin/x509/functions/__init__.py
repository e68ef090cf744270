"""X.509 keys, certificates, signing requests and revocation lists.

Wherever a key or certificate is asked for, give the path of its file, or its text in PEM or base64.
"""
