"""What checking types adds to loading: python benchmarks/type_checks.py FILE...

Each round is a fresh process, so the first load pays for every cache that it fills, and the best
round counts. Both sides import the rules beforehand; `python -X importtime` shows what that costs.
"""

import subprocess
import sys

ROUNDS = 30
_LOAD = """
import sys, time
import skerry
from skerry.dialects.hlo import kinds
if sys.argv[2] == "without":
    kinds.rule_for = lambda name: None
for _ in range(2):
    start = time.process_time()
    skerry.load(sys.argv[1])
    print(time.process_time() - start)
"""


def load_times(path: str, mode: str) -> list[float]:
    printed = subprocess.check_output([sys.executable, "-c", _LOAD, path, mode], text=True)
    return [float(line) for line in printed.split()]


def main() -> None:
    for path in sys.argv[1:]:
        rounds = [(load_times(path, "with"), load_times(path, "without")) for _ in range(ROUNDS)]
        for index, name in enumerate(["first load", "second load"]):
            checked, plain = [
                min(times[index] for times in side) for side in zip(*rounds, strict=True)
            ]
            print(
                f"{path}, {name}: {checked * 1e3:.1f} ms with types, {plain * 1e3:.1f} ms without "
                f"({checked / plain - 1:+.1%})"
            )


if __name__ == "__main__":
    main()
