"""Which files belong to the SavedModel in a folder. A link may lead anywhere."""

from __future__ import annotations

import os
from pathlib import Path


def is_inside(path: str | Path, folder: str) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def is_own(path: str | Path, folder: str) -> bool:
    """Whether `path` is in `folder`, or is a link from there to its content in a download cache."""
    if is_inside(path, folder):
        return True
    target = Path(os.path.realpath(path))
    is_file_link = is_inside(os.path.dirname(path), folder) and target.is_file()
    return is_file_link and target.parent == _blobs_of(folder)


def _blobs_of(folder: str) -> Path | None:
    """Hugging Face keeps a repository's files in "blobs", and links to them from "snapshots".

    The graph must be there too. Or a model that is unpacked into some folder called "snapshots"
    could name the files in an unrelated "blobs".
    """
    graphs = (os.path.join(folder, name) for name in ("saved_model.pb", "saved_model.pbtxt"))
    graph = next(filter(os.path.isfile, graphs), folder)
    blobs = Path(os.path.realpath(graph)).parent
    is_snapshot = blobs.parent / "snapshots" in Path(os.path.realpath(folder)).parents
    return blobs if blobs.name == "blobs" and is_snapshot else None
