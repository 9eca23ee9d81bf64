"""The text of `skerry-opt --help` and `--list-passes`."""

from __future__ import annotations

import inspect

from skerry.checker.contract import Contract
from skerry.cli.opt_flags import FLAGS
from skerry.frameworks import catalogue
from skerry.pipeline.borrowed import find_borrowed
from skerry.pipeline.builtin_passes import ALIASES, PIPELINES
from skerry.pipeline.options import Option, text_options
from skerry.pipeline.registry import contract_of, find_pass, pass_names, unknown_pass

_USAGE = """usage: skerry-opt [FILE] [--PASS[='OPTION=VALUE ...']]... [FLAG]...

Reads MLIR from FILE or standard input, runs the passes in order, and prints the result.
Flags take one dash or two, and a switch takes =false.
"""
_BORROWING = """The passes of the installed TensorFlow and jaxlib are flags too: see --list-passes.
--tensorflow:NAME and --jaxlib:NAME choose whose to run."""
_COLUMN = 36


def general_help() -> str:
    rows = [
        _row(f"{'-' if len(name) == 1 else '--'}{name}{'=' if value else ''}{value}", text)
        for name, (value, text) in FLAGS.items()
    ]
    return "\n".join([_USAGE, "flags:", *rows, "", "passes:", _own_passes(), "", _BORROWING])


def pass_list() -> str:
    sections = [f"Skerry's passes:\n{_own_passes()}", *map(_borrowed_passes, catalogue.EXTRAS)]
    return "\n\n".join(sections)


def _borrowed_passes(wheel: str) -> str:
    version, anchors = catalogue.listing(wheel)
    ours = {*pass_names(), *ALIASES}
    rows = [
        _row(f"--{wheel}:{name}" if name in ours else f"--{name}", f"{wheel}, on {anchor}")
        for name, anchor in anchors.items()
    ]
    advice = f"; they need pip install 'skerry[{catalogue.EXTRAS[wheel]}]'"
    heading = f"Passes borrowed from {wheel}, as of {version}"
    return "\n".join([f"{heading}{'' if catalogue.is_installed(wheel) else advice}:", *rows])


def _own_passes() -> str:
    rows = []
    for name in pass_names():
        rows.append(_row(f"--{name}", description(name).partition("\n")[0]))
        rows += [f"      {option}" for option in option_summaries(name)]
    rows += [_row(f"--{alias}", f"The same as --{name}.") for alias, name in ALIASES.items()]
    return "\n".join(rows)


def pass_help(name: str) -> str:
    options = [f"  {option}" for option in option_summaries(name)]
    clauses = [f"  it {clause}" for clause in _contract(name).clauses()]
    parts = [f"--{name}", description(name)]
    for title, lines in (("options:", options), ("contract, under --check:", clauses)):
        parts += ["\n".join([title, *lines])] if lines else []
    return "\n\n".join(parts)


def _contract(name: str) -> Contract:
    if name in PIPELINES:
        return Contract()
    function = find_pass(name)
    borrowed = find_borrowed(name) if function is None else None
    return (
        contract_of(name, function, {})
        if function
        else borrowed.contract
        if borrowed
        else Contract()
    )


def description(name: str) -> str:
    if name in PIPELINES:
        summary, steps = PIPELINES[name]
        return f"{summary}\n\nIts steps:\n\n" + "\n".join(
            f"{number}. `{step}`" for number, step in enumerate(steps, 1)
        )
    function = find_pass(name)
    if function is not None:
        return inspect.getdoc(function) or ""
    borrowed = find_borrowed(name)
    if borrowed is None:
        raise unknown_pass(name)
    return f"A pass borrowed from {' or '.join(borrowed.wheels)}, which reads its options."


def option_summaries(name: str) -> list[str]:
    function = None if name in PIPELINES else find_pass(name)
    return [_summary(option) for option in text_options(function)] if function else []


def _summary(option: Option) -> str:
    default = option.default
    if isinstance(default, (list, tuple)):
        default = ",".join(map(str, default))
    elif isinstance(default, bool):
        default = str(default).lower()
    suffix = "" if default in (None, "") else f" (default: {default})"
    return f"{option.flag}=<{option.kind.__name__}>{' (required)' * option.is_required}{suffix}"


def _row(flag: str, text: str) -> str:
    gap = " " * (_COLUMN - len(flag)) if len(flag) < _COLUMN else "\n" + " " * (_COLUMN + 2)
    return f"  {flag}{gap}{text}".rstrip()
