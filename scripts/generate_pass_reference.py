"""Prints docs/passes.md from the passes: `python scripts/generate_pass_reference.py`."""

from pathlib import Path

import skerry
from skerry.cli.opt_help import description, option_summaries
from skerry.pipeline.builtin_passes import ALIASES, PASSES, PIPELINES

EXAMPLES = {
    "tf-executor-tpu-v1-island-outlining": "tpu_island",
    "xla-adjust-layout": "infeed",
    "tf-group-by-dialect": "two_dialects",
    "tf-merge-control-flow": "two_conditionals",
    "mhlo-flatten-tuple": "tuple_loop",
}
CHAPTERS = {
    "tf": "TensorFlow",
    "hlo": "HLO",
    "layers": "HLO",
    "precision": "HLO",
    "general": "Any dialect",
    "partition": "Any dialect",
    "fitting": "Any dialect",
    "weights": "Any dialect",
}
"""By the folder of each pass."""
INTRODUCTION = """# Passes

<!-- Generated from the passes' docstrings by scripts/generate_pass_reference.py. -->

Options follow the flag, as in `--partition='target=npu min-size=2'`, or go in braces in pipeline
text, as in `partition{target=npu min-size=2}`. Lists are separated by commas. Every pass is
deterministic, keeps the locations and attributes that it does not understand, and works in nested
modules."""


def example(name):
    path = f"examples/{EXAMPLES[name]}.mlir"
    module = skerry.load(Path(__file__).parent.parent / path)
    before = f"Before (`{path}`):\n\n```mlir\n{module}```"
    return f"{before}\n\nAfter:\n\n```mlir\n{skerry.run(module, name)}```"


def section(name):
    parts = [f"### `--{name}`", description(name)]
    parts += [f"Also spelled `--{alias}`." for alias in ALIASES if ALIASES[alias] == name]
    if options := option_summaries(name):
        parts.append("Options: " + ", ".join(f"`{option}`" for option in options) + ".")
    return "\n\n".join([*parts, example(name)] if name in EXAMPLES else parts)


def reference():
    others = [name for name in PASSES if name not in EXAMPLES]
    chapters = {
        "The five core passes": EXAMPLES,
        "Pipelines": PIPELINES,
    }
    for name in others:
        chapters.setdefault(CHAPTERS[PASSES[name].partition(".")[0]], []).append(name)
    parts = [INTRODUCTION]
    for title, names in chapters.items():
        parts += [f"## {title}", *map(section, names)]
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(reference())
