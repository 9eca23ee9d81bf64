"""One module for each pass. `skerry.pipeline.builtin_passes` gives them their flags."""
