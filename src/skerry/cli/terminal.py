"""What every command does on a terminal: messages, colour, progress and exit statuses."""

from __future__ import annotations

import os
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import (
    AbstractContextManager,
    contextmanager,
    nullcontext,
    redirect_stderr,
    suppress,
)
from typing import TYPE_CHECKING, TextIO, cast

from skerry.formats.decoding import read_source
from skerry.formats.loading import read_module
from skerry.formats.saving import note_sources
from skerry.formats.selection import WHOLE, Selection
from skerry.ir.core import Module
from skerry.ir.diagnostics import Diagnostic, Error, PassWarning
from skerry.ir.locations import Source

if TYPE_CHECKING:
    from rich.progress import Progress

_COLOURS = {"error": "1;31", "warning": "1;35", "note": "1;36"}
_INTERRUPTED, _PIPE_CLOSED = 130, 0
_LONG_INPUT = 5 << 20
_SECONDS_WITHOUT_BAR = 1.0
_STARTED = time.monotonic()


def guarded(action: Callable[[], int], failure: int = 1) -> int:
    """Run a command, and turn whatever stops it into a message and an exit status."""
    _open_closed_streams()
    with redirect_stderr(cast("TextIO", _Messages(sys.stderr))), _unwinding_when_terminated():
        return _exit_status(action, failure)


@contextmanager
def _unwinding_when_terminated() -> Iterator[None]:
    """By default these signals end the process on the spot, and leave its temporary files."""
    previous = {}
    with suppress(ValueError):  # Only the main thread may set a handler.
        for number in ending_signals():
            previous[number] = signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def ending_signals() -> list[signal.Signals]:
    """Those that ask us to end, unless the caller has us ignore them, as `nohup` does."""
    ending = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    return [number for number in ending if signal.getsignal(number) is not signal.SIG_IGN]


class _Messages:
    """Standard error, whose reader may leave: the work goes on, and its output is not lost."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except BrokenPipeError:
            _silence(self._stream)
        return len(text)

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)


def _silence(stream: TextIO) -> None:
    """Point a broken pipe at the null device, or Python would complain as it flushes at exit."""
    with suppress(OSError, ValueError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _exit_status(action: Callable[[], int], failure: int) -> int:
    try:
        with passing_warnings_to(show):
            status = action()
        sys.stdout.flush()
    except Error as error:
        show(*error.diagnostics)
    except BrokenPipeError:
        _silence(sys.stdout)
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except MemoryError:
        show(Diagnostic("out of memory"))
    except OSError as error:
        show(Diagnostic(str(error) if error.filename else error.strerror or str(error)))
    except Exception as error:
        if os.environ.get("SKERRY_TRACEBACK"):
            raise
        advice = "set SKERRY_TRACEBACK=1 to see where"
        show(Diagnostic(f"internal error: {type(error).__name__}: {error}; {advice}"))
    else:
        return status
    return failure


def _open_closed_streams() -> None:
    """Python has None for a stream that the shell closed. Treat it as the null device."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


def read_input(path: str, selection: Selection = WHOLE) -> Source:
    """As `read_source`, but a person who waits for it is told why."""
    if path == "-" and sys.stdin.isatty():
        show(
            Diagnostic("reading from the terminal: end with Ctrl-D, or see --help", severity="note")
        )
    # A pipe may come from a command with a bar of its own.
    with progress("reading") if path != "-" else nullcontext():
        return read_source(path, selection)


def load_input(path: str) -> Module:
    source = read_input(path)
    with progress("parsing", at_once=is_long(source)):
        module = read_module(source)
    note_sources(module)
    return module


def is_long(source: Source) -> bool:
    """Compiled code gives other threads no turn, so a bar for this input cannot come later."""
    return len(source.text) > _LONG_INPUT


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
    """The state of some work. It is drawn between `show` and `hide`."""

    def __init__(self, description: str = "", total: float | None = None) -> None:
        self._description = description
        self._total = total
        self._display: Progress | None = None

    def update(self, description: str, completed: float | None = None) -> None:
        self._description = description
        if self._display is not None:
            task = self._display.task_ids[0]
            self._display.update(task, completed=completed, description=description)

    def show(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        # Messages go through the console while the bar is up, and must keep their lines.
        console = Console(
            stderr=True, soft_wrap=True, color_system="auto" if uses_colour(sys.stderr) else None
        )
        display = Progress(*columns, console=console, transient=True, redirect_stdout=False)
        display.add_task(self._description, total=self._total)
        self._display = display
        display.start()

    def hide(self) -> None:
        if self._display is not None:
            self._display.stop()
            self._display = None


@contextmanager
def progress(description: str, total: float | None = None, at_once: bool = False) -> Iterator[Bar]:
    """A bar on standard error, if that is a terminal and the command lasts. It then goes."""
    bar = Bar(description, total)
    if not sys.stderr.isatty():
        yield bar
        return
    from threading import Timer

    # The wait is the command's, or one with many short stages would show nothing.
    wait = _STARTED + _SECONDS_WITHOUT_BAR - time.monotonic()
    timer = Timer(wait, bar.show)
    try:
        if at_once or wait <= 0:
            bar.show()
        else:
            timer.start()
        yield bar
    finally:
        timer.cancel()
        if timer.is_alive():
            timer.join()
        bar.hide()


def writing_progress(path: str) -> AbstractContextManager[object]:
    """Output for the terminal, or for a pager in it, is progress enough."""
    return nullcontext() if path == "-" else progress("writing")
