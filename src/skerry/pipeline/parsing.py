"""Pipeline text, and the steps that it stands for."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import takewhile

from skerry.ir.diagnostics import Error, clip
from skerry.pipeline.builtin_passes import PIPELINES
from skerry.pipeline.options import (
    split_options,
    text_options,
)
from skerry.pipeline.registry import find_pass, unknown_pass
from skerry.pipeline.steps import Step

_QUOTED = r""""[^"]*"|'[^']*'"""


_TOKEN = (
    rf"[\s,]*(?:(?P<close>\))|-{{0,2}}(?P<name>[\w.][\w.:-]*)(?:\s*(?P<open>\()"
    rf"|\s*\{{(?P<braced>(?:{_QUOTED}|\{{[^{{}}]*\}}|[^{{}}\"'])*)\}}"
    rf"|=(?P<assigned>(?:{_QUOTED}|(?!\s+-)[^()\"'])*))?)[\s,]*"
)


def steps_for(
    name: str, options: str = "", depth: int = 0, other_flags: tuple[str, ...] = ()
) -> list[Step]:
    """The steps of the pass or named pipeline `name`. A misspelling may be of `other_flags`."""
    if name in PIPELINES:
        steps = _parse(",".join(PIPELINES[name][1]), depth)
        if not options:
            return steps
        return tailor(name, steps, options)
    function = find_pass(name)
    if function is not None:
        return [Step(name, function, options, depth)]
    from skerry.pipeline.borrowed import find_borrowed

    borrowed = find_borrowed(name, options, depth)
    if borrowed is None:
        raise unknown_pass(name, other_flags)
    return [borrowed]


def parse_pipeline(text: str) -> list[Step]:
    """Read `builtin.module(func.func(a), b{x=1})`, or just `a, b{x=1}`, or `--a --b=x=1`.

    Passes find their own functions, so `func.func(...)` changes nothing. A `builtin.module(...)`
    inside the outermost one selects the nested modules, and any other op's name those ops.
    """
    return _parse(text, 0)


def pipeline_text(steps: Iterable[Step]) -> str:
    return f"builtin.module({','.join(map(str, steps))})"


def _path(anchors: list[str]) -> tuple[str, ...]:
    """The names of the ops that lead from the outermost module to where a pass runs."""
    full = ["builtin.module" if anchor == "module" else anchor for anchor in anchors]
    inner = full[1:] if full[:1] == ["builtin.module"] else full
    return tuple(
        [name for name in inner if name not in ("any", "func", "func.func", "builtin.func")]
    )


def _parse(text: str, depth: int) -> list[Step]:
    steps: list[Step] = []
    anchors: list[str] = []
    rest = text.strip()
    while rest:
        token = re.match(_TOKEN, rest)
        if token is None or (token["close"] and not anchors):
            raise Error(f"cannot read the pass pipeline at '{clip(rest)}'")
        if token["close"]:
            anchors.pop()
        elif token["open"]:
            if token["name"] not in ("any", "func", "module") and "." not in token["name"]:
                raise Error(f"'{token['name']}' is no op to nest in; options go in braces")
            anchors.append(token["name"])
        else:
            options = token["braced"] or token["assigned"] or ""
            path = _path(anchors)
            nested = len(list(takewhile("builtin.module".__eq__, path)))
            for step in steps_for(token["name"], options, depth + nested):
                step.anchors += path[nested:]
                steps.append(step)
        rest = rest[token.end() :]
    if anchors:
        raise Error(f"the pass pipeline lacks the ')' that closes '{anchors[-1]}('")
    return steps


# The options of a named pipeline: stopping early, leaving steps out, and adding one's own.


_OWN_OPTIONS = ("stop-after", "skip", "insert-after")


def tailor(name: str, steps: list[Step], options: str) -> list[Step]:
    """Apply `stop-after=STEP`, `skip=STEP,...` and `insert-after=STEP=PASSES`.

    A step is named with or without its wheel, and `NAME#2` is the second of that name. Any other
    option goes to the steps that have it.
    """
    end = len(steps)
    skipped: set[int] = set()
    added: dict[int, list[Step]] = {}
    for flag, written in split_options(name, options):
        flag, text = flag.replace("_", "-"), written or ""
        if flag == "stop-after":
            end = _positions(name, steps, text)[0] + 1
        elif flag == "skip":
            skipped.update(at for step in text.split(",") for at in _positions(name, steps, step))
        elif flag == "insert-after":
            anchor, _, passes = text.partition("=")
            if not passes:
                raise Error(f"option '{flag}' of '{name}' needs a step and a pass: STEP=PASS")
            at = _positions(name, steps, anchor)[0]
            added.setdefault(at, []).extend(_parse(passes, steps[at].depth))
        else:
            _pass_on(name, steps, flag, written)
    if any(at >= end for at in added):
        raise Error(f"'{name}' would stop before the pass that is inserted")
    kept = [[] if at in skipped else [step] for at, step in enumerate(steps[:end])]
    return [step for at, own in enumerate(kept) for step in own + added.get(at, [])]


def _positions(pipeline: str, steps: list[Step], written: str) -> list[int]:
    name, has_number, number = written.strip().removeprefix("--").partition("#")
    names = [step.name.rpartition(":")[2] for step in steps]
    found = [at for at, step in enumerate(steps) if name in (step.name, names[at])]
    if not found:
        import difflib

        nearest = difflib.get_close_matches(name, names, 1)
        advice = f"did you mean '{nearest[0]}'?" if nearest else f"see --{pipeline} --help"
        raise Error(f"'{pipeline}' has no step '{name}'; {advice}")
    if not has_number:
        return found
    if not number.isdecimal() or not 1 <= int(number) <= len(found):
        raise Error(f"'{pipeline}' has no step '{written}': the last is '{name}#{len(found)}'")
    return [found[int(number) - 1]]


def _pass_on(pipeline: str, steps: list[Step], flag: str, written: str | None) -> None:
    flags = {step: [option.flag for option in text_options(step.function)] for step in steps}
    takers = [at for at, step in enumerate(steps) if flag in flags[step]]
    if not takers:
        known = dict.fromkeys([*_OWN_OPTIONS, *[flag for step in steps for flag in flags[step]]])
        raise Error(f"'{pipeline}' has no option '{flag}': its options are {', '.join(known)}")
    quote = "'" if '"' in (written or "") else '"'
    spelled = flag if written is None else f"{flag}={quote}{written}{quote}"
    for at in takers:
        step = steps[at]
        steps[at] = Step(
            step.name, step.function, f"{step.options_text} {spelled}".strip(), step.depth
        )
