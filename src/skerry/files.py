"""The transaction through which every file is written, and the one way to read a text file.

Outputs are staged, and take their places together when the transaction ends well. Each file that
is read or written is noted with its kind. So two outputs cannot share a file, and an output can
replace only an input of its own kind and format, however the two paths are spelled.
"""

from __future__ import annotations

import codecs
import io
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from json import detect_encoding
from typing import BinaryIO, TypeVar, cast

from skerry.ir.diagnostics import Error
from skerry.ir.limits import MAX_INPUT_BYTES

MODULE, WEIGHTS, SAVED_MODEL, SPLIT = "module", "weights", "SavedModel", "split"
"""The kinds that several commands share. A kind is also what messages call the file."""

STAGING_PREFIX = ".skerry-"
_CHUNK = 1 << 22
_MOST_LINKS = 40
FilePath = str | os.PathLike[str]


class Format:
    """How a file of some kind is encoded. `advice` tells a user how to write it so."""

    def __init__(self, name: str, advice: str) -> None:
        self.name = name
        self.advice = advice


class Gathered:
    """An output that several steps add to, and that is written once, at the end."""

    def write(self, path: str) -> None:
        raise NotImplementedError


_F = TypeVar("_F", bound=Callable[..., object])
_G = TypeVar("_G", bound=Gathered)


class Transaction:
    """The files of one command, or of one call of the API."""

    def __init__(self, outer: Transaction | None = None) -> None:
        # For each identity of a file: its kind, format and direction, with the path as given.
        self.uses: dict[object, dict[tuple[str, Format | None, bool], str]] = (
            {key: dict(uses) for key, uses in outer.uses.items()} if outer else {}
        )
        self._moves: dict[str, str | None] = {}  # The staged file for a target, or None to remove.
        self._gathered: dict[str, tuple[str, str, Gathered]] = {}
        self._scratch: list[str] = []
        self._undo: list[Callable[[], object]] = []

    def note(self, path: str, kind: str, is_output: bool, format: Format | None = None) -> None:
        """Record a use of `path`. Raises `Error` if an earlier use rules it out."""
        for key in _identities(path, is_output):
            uses = self.uses.setdefault(key, {})
            for (other_kind, other_format, other_is_output), other_path in uses.items():
                if not (is_output or other_is_output):
                    continue
                # A file that has been replaced since leaves its inode to the next new one.
                if isinstance(key, tuple) and key not in _identities(other_path, other_is_output):
                    continue
                if other_kind == kind:
                    if not format or not other_format or format.name == other_format.name:
                        continue
                    old, new = (other_format, format) if is_output else (format, other_format)
                    raise Error(
                        f"the {kind} ({new.name}) would overwrite the input '{path}' "
                        f"({old.name}): give each a name of its own; {old.advice}"
                    )
                if is_output and other_is_output:
                    problem = f"the {kind} would overwrite the {other_kind}, {_shown(other_path)}"
                elif is_output:
                    problem = f"the {kind} would overwrite the input '{other_path}' ({other_kind})"
                else:
                    problem = f"the {other_kind} would overwrite the input '{path}' ({kind})"
                raise Error(f"{problem}: give each a name of its own")
            uses[kind, format, is_output] = path

    def has_noted(self, path: str, kind: str, is_output: bool) -> bool:
        uses = [use for key in _identities(path, is_output) for use in self.uses.get(key, ())]
        return any((noted, as_output) == (kind, is_output) for noted, _, as_output in uses)

    def gather(self, path: str, kind: str, make: Callable[[], _G]) -> _G:
        """What will be written to `path`. The first call makes it."""
        if not is_regular(path):
            raise Error(f"cannot write the {kind} to '{path}': it is not a plain file")
        claim(path, kind)
        return cast(
            "_G", self._gathered.setdefault(os.path.realpath(path), (path, kind, make()))[2]
        )

    def gathered(self, path: str) -> Gathered | None:
        found = self._gathered.get(os.path.realpath(path))
        return found[2] if found else None

    def all_gathered(self) -> list[Gathered]:
        return [content for _, _, content in self._gathered.values()]

    def on_discard(self, undo: Callable[[], object]) -> None:
        self._undo.append(undo)

    def discard(self) -> None:
        """Give up the outputs so far."""
        self._moves.clear()
        self._gathered.clear()
        while self._undo:
            self._undo.pop()()

    def scratch_in(self, folder: str) -> str:
        """An unused path, which is cleared at the end. A rename needs one file system."""
        self._scratch.append(os.path.join(folder, f"{STAGING_PREFIX}{os.urandom(6).hex()}.tmp"))
        return self._scratch[-1]

    @contextmanager
    def staged(self, path: str) -> Iterator[str]:
        """An empty file that is to replace `path`, with its permissions. A link to it stays."""
        target = os.path.realpath(path)
        staged = self.scratch_in(os.path.dirname(target))
        with open(staged, "xb"):
            mode = stat.S_IMODE(os.stat(target if os.path.exists(target) else staged).st_mode)
            os.chmod(staged, mode | stat.S_IWUSR)
        yield staged
        os.chmod(staged, mode)
        self._moves[target] = staged

    def merge(self, staging: str, folder: str, kind: str, replaced: set[str]) -> None:
        """Plan to move each file of `staging` into `folder`, and to remove the other `replaced`."""
        import filecmp

        root, new = os.path.realpath(folder), files_under(staging)
        if not os.path.exists(root):
            self._moves[root] = staging
            return
        for name in sorted(replaced.union(new)):
            shown, target = os.path.join(folder, name), os.path.join(root, name)
            staged = os.path.join(staging, name) if name in new else None
            if staged and os.path.isfile(target) and filecmp.cmp(staged, target, shallow=False):
                self.note(shown, kind, is_output=False)
                continue
            if os.path.lexists(target) and name not in replaced:
                raise Error(f"will not replace '{shown}': it is no part of the {kind} there")
            if os.path.realpath(os.path.dirname(target)) != os.path.dirname(target):
                raise Error(f"will not write '{shown}': a link leads it out of '{folder}'")
            _require_unprotected(target)
            self.note(shown, kind, is_output=True)
            self._moves[target] = staged

    def commit(self) -> None:
        for path, kind, content in self._gathered.values():
            with _reporting(path, kind), self.staged(path) as empty:
                content.write(empty)
        with ExitStack() as undo:
            for target, staged in self._moves.items():
                with _reporting(target):
                    _make_folders(os.path.dirname(target), undo)
                    # One rename is atomic. Of several, each must be able to go back.
                    if os.path.lexists(target) and (len(self._moves) > 1 or staged is None):
                        if os.path.isdir(target) and not os.path.islink(target):
                            raise IsADirectoryError("Is a directory")
                        old = self.scratch_in(os.path.dirname(target))
                        undo.callback(self._put_back, old, target)
                        os.rename(target, old)
                    if staged is not None:
                        if len(self._moves) > 1:
                            undo.callback(_rename_if_there, target, staged)
                        os.replace(staged, target)
            undo.pop_all()
        self._undo.clear()

    def _put_back(self, old: str, target: str) -> None:
        # If even this fails, the old file must not be cleared away.
        self._scratch.remove(old)
        _rename_if_there(old, target)

    def clear(self) -> None:
        for path in self._scratch:
            if os.path.isdir(path) and not os.path.islink(path):
                import shutil

                shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                os.remove(path)


_current: ContextVar[Transaction | None] = ContextVar("transaction", default=None)


@contextmanager
def transaction(*, separate: bool = False) -> Iterator[Transaction]:
    """The transaction under way, or else a new one that ends with the block.

    A `separate` one always ends with the block, and respects the files of the one around it.
    """
    outer = _current.get()
    if outer is not None and not separate:
        yield outer
        return
    own = Transaction(outer)
    token = _current.set(own)
    try:
        yield own
        own.commit()
    finally:
        _current.reset(token)
        own.clear()
        own.discard()


def note_input(path: FilePath, kind: str, format: Format | None = None) -> None:
    """Keep outputs of any other kind or format from replacing `path`."""
    if (current := _current.get()) is not None:
        current.note(os.fspath(path), kind, is_output=False, format=format)


def note_only_copy(path: FilePath, part: str) -> None:
    """Keep every output from replacing `path`, since they will lack this `part` of it."""
    note_input(path, f"which alone has {part}")


def note_command(command: str) -> None:
    """Note the files that a user's shell command names, such as its script."""
    import shlex

    with suppress(ValueError):
        for word in filter(os.path.isfile, shlex.split(command)):
            note_input(word, "file of the command")


def claim(path: str, kind: str, format: Format | None = None) -> None:
    """Reserve `path` for an output. A command does so early, to fail before its long work."""
    with transaction() as current, _reporting(path, kind):
        current.note(path, kind, is_output=True, format=format)
        if is_regular(path):
            os.stat(os.path.dirname(os.path.realpath(path)) + os.sep)
            _require_unprotected(path)


def uses(note: Callable[[str, str], None], kind: str) -> Callable[[_F], _F]:
    """Declare how a built-in pass uses the files in its options: `claim` or `note_input`."""

    def attach(function: _F) -> _F:
        function.files = note, kind  # type: ignore[attr-defined]
        return function

    return attach


@contextmanager
def writing(path: FilePath, kind: str, *, at_once: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when the transaction ends well.

    With `at_once` it does so when the block ends, as the evidence of a failure must. "-" is
    standard output, which like any device or pipe is written directly.
    """
    name = os.fspath(path)
    claim(name, kind)
    with transaction(separate=at_once) as current, _reporting(name):
        if name == "-":
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif (descriptor := _descriptor(name)) is not None:
            # Opening the path afresh would empty a log that the shell appends to.
            sys.stdout.flush()
            with open(descriptor, "wb", closefd=False) as given:
                yield given
        elif not is_regular(name):
            with open(name, "wb") as device:
                yield device
        else:
            with current.staged(name) as staged, open(staged, "wb") as file:
                yield file


@contextmanager
def writing_folder(
    path: FilePath, kind: str, replaced: Callable[[str], Iterable[str]]
) -> Iterator[str]:
    """An empty folder whose files go into `path` when the transaction ends well.

    `replaced` is given that folder once it is filled, and names the files in `path` that make way.
    No other file there is removed or changed.
    """
    folder = os.fspath(path)
    home = os.path.realpath(folder)
    while not os.path.exists(home):
        home = os.path.dirname(home)
    with transaction() as current, _reporting(folder):
        current.note(folder, kind, is_output=True)
        staging = current.scratch_in(home)
        os.mkdir(staging)
        yield staging
        current.merge(staging, folder, kind, set(replaced(staging)))


def files_under(folder: str) -> set[str]:
    """The path of each file in `folder` or below, relative to it."""
    return {
        os.path.relpath(os.path.join(parent, name), folder)
        for parent, _, names in os.walk(folder)
        for name in names
    }


def is_regular(path: str) -> bool:
    """Whether writing to `path` makes or replaces a file, as opposed to a device or a folder."""
    names_file = path != "-" and os.path.basename(path) != "" and _descriptor(path) is None
    return names_file and (os.path.isfile(path) or not os.path.exists(path))


def read_text(path: FilePath, kind: str) -> str:
    """The text of an input that is no module, such as a list of ops."""
    note_input(path, kind)
    try:
        with open(path, "rb") as file:
            return decode_text(io.BytesIO(file.read()), os.fspath(path))
    except OSError as error:
        raise Error(f"cannot read the {kind} '{path}': {error.strerror or error}") from None


def decode_text(file: BinaryIO, name: str) -> str:
    """Decode chunk by chunk onto one string, which CPython grows in place: no second copy."""
    encoding = detect_encoding(file.read(4))
    file.seek(0)
    decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
    text = ""
    try:
        for chunk in iter(lambda: file.read(_CHUNK), b""):
            text += decoder.decode(chunk)
            if len(text) > MAX_INPUT_BYTES:
                raise Error(f"'{name}' holds more than {MAX_INPUT_BYTES >> 30} GiB of text")
        rest = decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        raise Error(f"'{name}' is not valid {encoding.upper()}: {error.reason}") from None
    return text + rest if rest else text


def _identities(path: str, is_output: bool) -> list[object]:
    """What two spellings of one file have in common. Devices, such as /dev/null, may be shared."""
    descriptor = int(is_output) if path == "-" else _descriptor(path)
    found: list[object] = [os.path.realpath(path) if descriptor is None else descriptor]
    with suppress(OSError):
        status = os.stat(path if descriptor is None else descriptor)
        if stat.S_ISREG(status.st_mode):
            found.append((status.st_dev, status.st_ino))
        elif descriptor is None and not stat.S_ISDIR(status.st_mode):
            return []
    return found


def _descriptor(path: str) -> int | None:
    """The open descriptor of this process that `path` stands for, if any."""
    descriptor_folders = "/dev/fd", "/proc/self/fd"
    # One link at a time: `realpath` would go on to the file that the descriptor has open.
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) in map(
            os.path.realpath, descriptor_folders
        ):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def _require_unprotected(path: str) -> None:
    """Renaming onto a write-protected file would succeed."""
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise PermissionError("Permission denied")


def _make_folders(folder: str, undo: ExitStack) -> None:
    if not os.path.isdir(folder):
        _make_folders(os.path.dirname(folder), undo)
        os.mkdir(folder)
        undo.callback(os.rmdir, folder)


def _rename_if_there(source: str, target: str) -> None:
    with suppress(FileNotFoundError):
        os.replace(source, target)


def _shown(path: str) -> str:
    return "standard output" if path == "-" else f"'{path}'"


@contextmanager
def _reporting(path: str, kind: str = MODULE) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        what = _shown(path) if kind == MODULE else f"the {kind} to {_shown(path)}"
        raise Error(f"cannot write {what}: {error.strerror or error}") from None
