"""Prints the table of the passes that the installed TensorFlow and jaxlib register.

    python scripts/generate_borrowed_passes.py > src/skerry/frameworks/borrowed_passes.tsv

Neither wheel has a call that lists them, so this reads MLIR's two registries in the worker's
memory, which needs Linux and `nm`. Each name found is then tried for real.
"""

import ctypes
import re
import subprocess
from pathlib import Path

from skerry.frameworks import catalogue, client, extras

LIBRARIES = {"tensorflow": "libtensorflow_", "jaxlib": "libjax_common"}
REGISTRY = r"(?m)^(\w+) b _ZL\d+pass(?:Pipeline)?Registry$"


class StringMap(ctypes.Structure):
    """`llvm::StringMap`. An entry starts with its key's length, and the key follows the entry."""

    _fields_ = (
        ("table", ctypes.POINTER(ctypes.c_size_t)),
        ("bucket_count", ctypes.c_uint),
        ("item_count", ctypes.c_uint),
        ("entry_size", ctypes.c_uint),
    )

    def keys(self):
        for entry in filter(None, self.table[: self.bucket_count]):
            length = ctypes.c_size_t.from_address(entry).value
            yield ctypes.string_at(entry + self.entry_size, length).decode()


def registered_names(library):
    """Runs in the worker."""
    bases = {}
    for mapping in Path("/proc/self/maps").read_text().splitlines():
        if library in mapping:
            bases.setdefault(mapping.split()[-1], int(mapping.partition("-")[0], 16))
    names = set()
    for path, base in bases.items():
        symbols = subprocess.check_output(["nm", "--no-sort", path], text=True)
        for offset in re.findall(REGISTRY, symbols):
            address = ctypes.c_size_t.from_address(base + int(offset, 16)).value
            names.update(StringMap.from_address(address).keys() if address else ())
    return sorted(names)


def main():
    print("# Written by scripts/generate_borrowed_passes.py: wheel, version, pass, anchor.")
    for wheel, library in LIBRARIES.items():
        catalogue.find_anchor(wheel, "canonicalize")  # passes are registered on first use
        function = f"{Path(__file__).stem}:registered_names"
        names = client.ask(catalogue.EXTRAS[wheel], function, library, task="list the passes")
        version = extras.version(wheel)
        for name in names:
            if anchor := catalogue.find_anchor(wheel, name):
                print(wheel, version, name, anchor, sep="\t")


if __name__ == "__main__":
    main()
