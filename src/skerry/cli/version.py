"""What `--version` prints."""

from __future__ import annotations

import sys

import skerry
from skerry.ir import core


def version_text() -> str:
    build = "interpreted" if core.__file__.endswith(".py") else "compiled"
    return f"skerry {skerry.__version__} ({build}, Python {sys.version.split()[0]})"
