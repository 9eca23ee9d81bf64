"""What `skerry precision` found, as data, as text and as a page."""

from __future__ import annotations

import math
import shlex
from dataclasses import dataclass, field
from typing import Any

from skerry.interpreter.places import place_of
from skerry.ir.diagnostics import counted
from skerry.tools.excerpts import markup_text
from skerry.tools.precision.accuracy import Accuracy
from skerry.tools.precision.ranking import Layer, Point
from skerry.tools.precision.study import Choice, Study
from skerry.tools.report.frame import framed

_WIDTH, _HEIGHT, _LEFT, _TOP = 600, 280, 70, 20


@dataclass
class Findings:
    """`flags` are those that `skerry-opt` needs before `--to-precision`.

    `f32_error` is that of the model as it is, which the figure of each layer includes.
    """

    study: Study
    flags: list[str]
    everything: Choice | None = None
    chosen: Choice | None = None
    f32_error: float = 0.0
    layers: list[Layer] = field(default_factory=list)
    curve: list[Point] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        """An error that is infinite, as when a result is NaN, is null."""
        return {
            "version": 1,
            "type": self.study.type,
            "flops": self.study.total_flops // len(self.study.inputs),
            "runs": self.study.runs,
            "everything": self.everything and self._choice_json(self.everything),
            "chosen": self.chosen and self._choice_json(self.chosen),
            "layers": [
                {
                    "name": layer.name,
                    **_accuracy_json(layer.accuracy),
                    "flops_share": layer.flops_share,
                    "smallest": _finite(layer.range.smallest),
                    "largest": _finite(layer.range.largest),
                    "f16_overflow": layer.range.overflow and place_of(layer.range.overflow),
                }
                for layer in self.layers
            ],
        }

    def table(self) -> tuple[list[str], list[list[str]]]:
        """The headings, and a row for each layer."""
        has_several = any(len(layer.accuracy.results) > 1 for layer in self.layers)
        headings = ["Layer", "Error", "Correlation", "FLOPs", "Smallest", "Largest", "f16 overflow"]
        rows = []
        for name, accuracy, share, found in self.layers:
            numbers = [f"{accuracy.error:.2e}", f"{accuracy.correlation:.6f}", f"{share:.2%}"]
            limits = [
                f"{n:.3g}" if math.isfinite(n) else "" for n in (found.smallest, found.largest)
            ]
            errors = [result.error for result in accuracy.results]
            worst = [str(errors.index(accuracy.error))] * has_several
            overflow = found.overflow.name if found.overflow else ""
            rows.append([name, *numbers, *limits, overflow, *worst])
        return headings + ["Worst result"] * has_several, rows

    def summary(self) -> list[str]:
        lines = []
        for title, choice in (("everything", self.everything), ("chosen", self.chosen)):
            if choice is not None:
                share = f"{self.study.share(choice.narrowed_flops):.2%}"
                facts = _accuracy_text(choice.accuracy.error, choice.accuracy.correlation)
                lines.append(f"{title}: {share} of the FLOPs in {self.study.type}, {facts}")
                results = choice.accuracy.results if len(choice.accuracy.results) > 1 else ()
                lines += [
                    f"  result {at}: {_accuracy_text(*one)}" for at, one in enumerate(results)
                ]
        if self.chosen is not None:
            lines.append(
                "other inputs: repeat --inputs, and the search leaves a margin for them"
                if self.chosen.forecast is None
                else f"other inputs: the error should seldom exceed {self.chosen.forecast:.2e}"
            )
        if self.layers and self.f32_error > self.layers[0].accuracy.error / 10:
            lines.append(f"even in f32 the error is {self.f32_error:.2e}, which blurs the ranking")
        if overflows := sum(layer.range.overflow is not None for layer in self.layers):
            lines.append(f"f16 would overflow in {counted(overflows, 'layer')}")
        return lines + ([self._flag(self.chosen)] if self.chosen else [])

    def page(self, title: str) -> str:
        headings, rows = self.table()
        lines = [_row("th", headings), *[_row("td", row) for row in rows]]
        table = '<table class="layers">\n' + "\n".join(lines) + "\n</table>"
        summary = markup_text("\n".join(self.summary()))
        headline = f"The error of each layer alone in {self.study.type}, against f64."
        return framed(title, headline, [f"<pre>{summary}</pre>", self._plot(), table])

    def _flag(self, choice: Choice) -> str:
        keep = f" keep={','.join(choice.keep)}" if choice.keep else ""
        options = shlex.quote(f"type={self.study.type}{keep}")
        return " ".join([*self.flags, f"--to-precision={options}"])

    def _choice_json(self, choice: Choice) -> dict[str, Any]:
        return {
            **_accuracy_json(choice.accuracy),
            "forecast": choice.forecast and _finite(choice.forecast),
            "narrowed_share": self.study.share(choice.narrowed_flops),
            "keep": choice.keep,
            "flag": self._flag(choice),
        }

    def _plot(self) -> str:
        """Errors are on a logarithmic scale. One that is infinite lies on the upper edge."""
        marks = {
            name: Point(self.study.share(choice.narrowed_flops), choice.accuracy.error)
            for name, choice in (("everything", self.everything), ("chosen", self.chosen))
            if choice is not None
        }
        errors = [error for _, error in (*self.curve, *marks.values()) if 0 < error < math.inf]
        low = math.floor(math.log10(min(errors, default=1e-3)))
        high = math.floor(math.log10(max(errors, default=1e-3))) + 1

        def at(share: float, error: float) -> tuple[int, int]:
            power = min(math.log10(max(error, 10.0**low)), high)
            return _LEFT + round(share * _WIDTH), _TOP + round(
                (high - power) / (high - low) * _HEIGHT
            )

        shapes = []
        for power in range(low, high + 1):
            x, y = at(0, 10.0**power)
            shapes.append(
                f'<path d="M{x} {y}h{_WIDTH}"/>{_label(x - 6, y + 4, f"1e{power}", "end")}'
            )
        for share in (0, 0.2, 0.4, 0.6, 0.8, 1):
            x, y = at(share, 0)
            shapes.append(f'<path d="M{x} {y}V{_TOP}"/>{_label(x, y + 16, f"{share:.0%}")}')
        places = " ".join("{},{}".format(*at(*point)) for point in self.curve)
        shapes.append(f'<polyline points="{places}"/>')
        for name, point in [*[("", point) for point in self.curve], *marks.items()]:
            x, y = at(*point)
            hint = f"<title>{point.narrowed_share:.2%}: {point.error:.2e}</title>"
            shapes.append(f'<circle cx="{x}" cy="{y}" r="{5 if name else 3}">{hint}</circle>')
            shapes += [_label(x + 9, y + 4, name, "start")] if name else []
        axis = f"share of FLOPs in {self.study.type}"
        shapes.append(_label(_LEFT + _WIDTH // 2, _TOP + _HEIGHT + 36, axis))
        shapes.append(_label(0, _TOP + _HEIGHT // 2 + 18, "error", "start"))
        box = f"0 0 {_LEFT + _WIDTH + 90} {_TOP + _HEIGHT + 44}"
        return "\n".join([f'<svg class="plot" role="img" viewBox="{box}">', *shapes, "</svg>"])


def _label(x: int, y: int, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{text}</text>'


def _row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{markup_text(cell)}</{tag}>" for cell in cells) + "</tr>"


def _accuracy_text(error: float, correlation: float) -> str:
    return f"error {error:.2e}, correlation {correlation:.6f}"


def _accuracy_json(accuracy: Accuracy) -> dict[str, Any]:
    results = [{"error": _finite(error), "correlation": r} for error, r in accuracy.results]
    return {
        "error": _finite(accuracy.error),
        "correlation": accuracy.correlation,
        "results": results,
    }


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None
