"""Prints docs/passes.md from the passes: `python scripts/generate_pass_reference.py`."""

from skerry.cli.opt_help import description, option_summaries
from skerry.pipeline.builtin_passes import ALIASES, PASSES, PIPELINES

CORE = [
    "tf-executor-tpu-v1-island-outlining",
    "xla-adjust-layout",
    "tf-group-by-dialect",
    "tf-merge-control-flow",
    "mhlo-flatten-tuple",
]
MODEL_PASSES = [
    "to-stablehlo",
    "upgrade-to-stablehlo",
    "simplify",
    "optimize",
    "wrap-composites",
    "partition",
    "merge-conditionals",
    "inline",
]
"""These and the core passes are described in full."""
CHAPTERS = {
    "tf": "Other TensorFlow passes",
    "hlo": "Other HLO passes",
    "layers": "Other HLO passes",
    "precision": "Other HLO passes",
    "general": "Other passes for any dialect",
    "partition": "Other passes for any dialect",
    "fitting": "Other passes for any dialect",
    "weights": "Other passes for any dialect",
}
"""By the folder of each pass."""
INTRODUCTION = """# Passes

<!-- Generated from the passes' docstrings by scripts/generate_pass_reference.py. -->

This page describes the most used passes in full, and the others in one line each.
**`skerry-opt --PASS --help` prints any pass's full rules and options**, or a pipeline's steps.

Options follow the flag, as in `--partition='target=npu min-size=2'`. In pipeline text they go in
braces, as in `partition{target=npu min-size=2}`. Lists are separated by commas. Every pass is
deterministic, keeps the locations and attributes that it does not understand, and works in nested
modules."""


def section(name):
    parts = [f"### `--{name}`", description(name)]
    parts += [f"Also spelled `--{alias}`." for alias in ALIASES if ALIASES[alias] == name]
    if options := option_summaries(name):
        parts.append("Options: " + ", ".join(f"`{option}`" for option in options) + ".")
    return "\n\n".join(parts)


def entry(name):
    return f"- `--{name}`: {description(name).splitlines()[0]}"


def reference():
    chapters = {"Pipelines": list(PIPELINES)}
    for name, module in PASSES.items():
        if name not in CORE + MODEL_PASSES:
            chapters.setdefault(CHAPTERS[module.partition(".")[0]], []).append(name)
    parts = [INTRODUCTION, "## The five core passes", *map(section, CORE)]
    parts += ["## Passes for whole models", *map(section, MODEL_PASSES)]
    for title, names in chapters.items():
        parts += [f"## {title}", "\n".join(map(entry, names))]
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(reference())
