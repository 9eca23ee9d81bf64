"""A split folder and its manifest: replacing one without loss, and reading one."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

from skerry import files
from skerry.formats.saving import note_sources
from skerry.ir.core import Module
from skerry.ir.diagnostics import Error, clip

MANIFEST: Final = "manifest.json"
HOST: Final = "host.mlir"
FORMAT: Final = "skerry-split"
VERSION: Final = 1

Json = dict[str, Any]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
            name == Path(name).name and name.isprintable() for name in files_of(manifest)
        )
    except (KeyError, TypeError, AttributeError):
        is_sound = False
    if not is_sound:
        raise Error(f"'{path}' is damaged: each entry needs a name, a digest and files beside it")
    return manifest


def files_of(manifest: Json) -> set[str]:
    names = {MANIFEST} if "ops" in manifest else {MANIFEST, HOST}
    for entry in [manifest, *entries_of(manifest)]:
        if entry.get("arrays"):
            names.update([entry["arrays"]["inputs"], entry["arrays"]["outputs"]])
    return names.union(entry["module"] for entry in entries_of(manifest))


def require_replaceable(folder: Path) -> list[str]:
    """The files of an earlier split in `folder`. An edit, or anything else there, is an error."""
    if not os.path.lexists(folder):
        return []
    if not folder.is_dir():
        raise Error(f"cannot write the folder '{folder}': a file has that name")
    try:
        manifest = read_manifest(folder)
    except Error:
        manifest = {}
    own = files_of(manifest) if manifest else set()
    present = [name for name in os.listdir(folder) if not name.startswith(files.STAGING_PREFIX)]
    for name in sorted(present):
        if name not in own or (folder / name).is_dir():
            raise Error(
                f"the folder '{folder}' holds '{name}', which is no part of a split: "
                "name a new or empty folder"
            )
    if present and (edited := _edited(folder, manifest, present)):
        raise Error(
            f"'{folder / min(edited)}' has been edited since the split, and would be lost: "
            "move or delete it, or name another folder"
        )
    return present


def _edited(folder: Path, manifest: Json, present: list[str]) -> list[str]:
    digests = {entry["module"]: entry["sha256"] for entry in entries_of(manifest)}
    if isinstance(manifest.get("files"), dict):
        digests |= manifest["files"]
    edited = [n for n in present if n in digests and file_digest(folder / n) != digests[n]]
    if HOST in present and HOST not in digests:
        # Version 0.2 kept no digest of the host, but wrote the manifest after it.
        is_newer = (folder / HOST).stat().st_mtime > (folder / MANIFEST).stat().st_mtime
        edited += [HOST] * is_newer
    return edited


@contextmanager
def replacing_folder(folder: Path, module: Module) -> Iterator[Path]:
    """A folder whose files replace the split in `folder` if the block ends well."""
    require_replaceable(folder)
    with (
        files.transaction(separate=True),
        files.writing_folder(folder, files.SPLIT, lambda _: require_replaceable(folder)) as staging,
    ):
        note_sources(module)
        yield Path(staging)
