"""The options of a named pipeline: stopping early, leaving steps out, and adding one's own."""

from __future__ import annotations

from collections.abc import Callable

from skerry.ir.diagnostics import Error
from skerry.pipeline.options import split_options, text_options
from skerry.pipeline.steps import Step

_OWN_OPTIONS = ("stop-after", "skip", "insert-after")


def tailor(
    name: str, steps: list[Step], options: str, parse: Callable[[str, int], list[Step]]
) -> list[Step]:
    """Apply `stop-after=STEP`, `skip=STEP,...` and `insert-after=STEP=PASSES`.

    A step is named with or without its wheel, and `NAME#2` is the second of that name. Any other
    option goes to the steps that have it. `parse` reads pipeline text for a depth of nesting.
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
            added.setdefault(at, []).extend(parse(passes, steps[at].depth))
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
        advice = f"did you mean '{nearest[0]}'?" if nearest else f"see --help={pipeline}"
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
