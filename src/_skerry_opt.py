"""Where `skerry-opt` starts: outside the package, so the collector is off while that imports."""

import gc
import sys


def start() -> None:
    gc.disable()
    from skerry.cli.opt import main

    status = main()
    gc.freeze()  # The operating system frees the IR faster.
    sys.exit(status)
