"""One module for each pass. `skerry.pipeline.builtin_passes` gives them their flags.

What only the passes of one group need is in its `support` package. Mechanisms that any pass may
use are in `skerry.rewrite`.
"""
