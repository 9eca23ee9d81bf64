"""Where `skerry-opt` starts: outside the package, so the collector is off while that imports."""

import gc


def start() -> None:
    gc.disable()
    from skerry.cli.opt import script

    script()
