"""`--strip-debuginfo`."""

from __future__ import annotations

from skerry.analysis.structure import blocks_of
from skerry.ir.core import Module
from skerry.ir.locations import UNKNOWN_LOCATION


def strip_debuginfo(module: Module) -> None:
    """Make every location unknown, so that a dump names no file, line or layer."""
    for op in (module, *module.descendants()):
        op.location = UNKNOWN_LOCATION
        for block in blocks_of(op):
            block.argument_locations = None
