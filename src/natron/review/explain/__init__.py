"""The questions of `natron explain`. Each gives plain data for a minion, and `wording` turns that into lines."""
