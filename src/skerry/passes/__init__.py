"""One module for each pass. `skerry.pipeline.builtin_passes` gives them their flags.

What only the passes of one group need lies beside them. Mechanisms for any dialect are in
`skerry.rewrite`.
"""
