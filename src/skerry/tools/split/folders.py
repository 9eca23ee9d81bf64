"""A split folder and its manifest: writing one whole or not at all, and reading one."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

from skerry.ir.diagnostics import Error, clip

MANIFEST: Final = "manifest.json"
HOST: Final = "host.mlir"
FORMAT: Final = "skerry-split"
VERSION: Final = 1

Json = dict[str, Any]


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def entries_of(manifest: Json) -> list[Json]:
    """What it says on each partition or, in a folder of single ops, on each op."""
    entries: list[Json] = manifest["ops" if "ops" in manifest else "partitions"]
    return entries


def read_manifest(folder: Path) -> Json:
    path = folder / MANIFEST
    try:
        manifest: Json = json.loads(path.read_bytes())
    except OSError as problem:
        raise Error(f"cannot read '{path}': {problem.strerror}") from None
    except (ValueError, RecursionError) as problem:
        raise Error(f"'{path}' is not valid JSON: {problem}") from None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise Error(f"'{path}' was not written by skerry split")
    if manifest.get("version") != VERSION:
        stated = clip(repr(manifest.get("version")))
        raise Error(f"'{path}' has version {stated}, and this Skerry reads version {VERSION}")
    try:
        texts = [entry[key] for entry in entries_of(manifest) for key in ("name", "sha256")]
        is_sound = all(isinstance(text, str) for text in texts) and all(
            name == Path(name).name and name.isprintable() for name in _files_of(manifest)
        )
    except (KeyError, TypeError, AttributeError):
        is_sound = False
    if not is_sound:
        raise Error(f"'{path}' is damaged: each entry needs a name, a digest and files beside it")
    return manifest


def _files_of(manifest: Json) -> set[str]:
    files = {MANIFEST} if "ops" in manifest else {MANIFEST, HOST}
    for entry in [manifest, *entries_of(manifest)]:
        if entry.get("arrays"):
            files.update([entry["arrays"]["inputs"], entry["arrays"]["outputs"]])
    return files.union(entry["module"] for entry in entries_of(manifest))


def require_replaceable(folder: Path) -> list[Path]:
    """The files of an earlier split in `folder`. Anything else in its place is an error."""
    with _reporting(folder):
        if not os.path.lexists(folder):
            return []
        if not folder.is_dir():
            raise Error(f"cannot write the folder '{folder}': a file has that name")
        present = sorted(folder.iterdir())
        try:
            own = _files_of(read_manifest(folder))
        except Error:
            own = set()
        for path in present:
            if path.name not in own or path.is_dir():
                raise Error(
                    f"the folder '{folder}' holds '{path.name}', which is no part of a split: "
                    "name a new or empty folder"
                )
        return present


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """A folder whose files take the place of `folder` if the block ends well."""
    require_replaceable(folder)
    target = folder.resolve()
    home = next(parent for parent in target.parents if parent.exists())
    staging = home / f".skerry-{os.urandom(6).hex()}.tmp"
    with _reporting(folder):
        try:
            staging.mkdir()
            yield staging
            old = require_replaceable(folder)
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                staging.rename(target)
                return
            # A shell may stand in the folder, so it stays. It is whole once it has a manifest.
            for path in sorted(old, key=lambda path: path.name != MANIFEST):
                path.unlink()
            for path in sorted(staging.iterdir(), key=lambda path: path.name == MANIFEST):
                shutil.move(path, target / path.name)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def _reporting(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        raise Error(f"cannot write the folder '{folder}': {problem.strerror or problem}") from None
