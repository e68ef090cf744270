"""Read and configure a device through NAPALM.

Most functions give `{"out": ..., "result": True, "comment": ""}`, or `result: False` with the cause in `comment`.
On a server they log in with the `napalm` mapping of the config or pillar.
"""
