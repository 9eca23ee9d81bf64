"""What every command does on a terminal: messages, colour, progress and exit statuses."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TextIO

from skerry.ir.diagnostics import Diagnostic, Error, PassWarning

if TYPE_CHECKING:
    from rich.progress import Progress

_COLOURS = {"error": "1;31", "warning": "1;35", "note": "1;36"}
_INTERRUPTED, _PIPE_CLOSED = 130, 0


def guarded(action: Callable[[], int], failure: int = 1) -> int:
    """Run a command, and turn whatever stops it into a message and an exit status."""
    try:
        with passing_warnings_to(show):
            status = action()
        sys.stdout.flush()
    except Error as error:
        show(*error.diagnostics)
    except BrokenPipeError:
        # Python would otherwise complain again when it flushes at exit.
        with suppress(OSError, ValueError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except MemoryError:
        show(Diagnostic("out of memory"))
    except OSError as error:
        show(Diagnostic(str(error)))
    except Exception as error:
        if os.environ.get("SKERRY_TRACEBACK"):
            raise
        advice = "set SKERRY_TRACEBACK=1 to see where"
        show(Diagnostic(f"internal error: {type(error).__name__}: {error}; {advice}"))
    else:
        return status
    return failure


def show(*diagnostics: Diagnostic) -> None:
    for diagnostic in diagnostics:
        text = str(diagnostic)
        if uses_colour(sys.stderr):
            label = f"{diagnostic.severity}:"
            text = text.replace(label, f"\x1b[{_COLOURS[diagnostic.severity]}m{label}\x1b[0m", 1)
        print(text, file=sys.stderr)


def uses_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


@contextmanager
def passing_warnings_to(receive: Callable[[Diagnostic], object]) -> Iterator[None]:
    """Give each warning of a pass to `receive`, in place of Python's own display."""
    with warnings.catch_warnings():
        display = warnings.showwarning

        def route(message: Warning | str, *details: object) -> None:
            if isinstance(message, PassWarning):
                receive(message.diagnostic)
            else:
                display(message, *details)  # type: ignore[arg-type]

        warnings.simplefilter("always", PassWarning)
        warnings.showwarning = route  # type: ignore[assignment]
        yield


class Bar:
    """One progress bar, or nothing if there is no terminal to draw it on."""

    def __init__(self, display: Progress | None) -> None:
        self._display = display

    def update(
        self,
        completed: float | None = None,
        description: str | None = None,
        total: float | None = None,
    ) -> None:
        if self._display is not None:
            task = self._display.task_ids[0]
            self._display.update(task, completed=completed, description=description, total=total)


@contextmanager
def progress(description: str, total: float | None = None, wanted: bool = True) -> Iterator[Bar]:
    """A bar on standard error, if that is a terminal. It disappears when the work is done."""
    if not wanted or not sys.stderr.isatty():
        yield Bar(None)
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    console = Console(stderr=True, color_system="auto" if uses_colour(sys.stderr) else None)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as display:
        display.add_task(description, total=total)
        yield Bar(display)
