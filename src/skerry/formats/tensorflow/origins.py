"""What ties a module to the SavedModel that it was read from.

Text may come from anyone, so a folder that it names counts only if it has the stated content, and
only files of the model in it are ever copied.
"""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from skerry.dialects.tf_saved_model import FOLDER, ORIGIN, asset_path
from skerry.formats.names import SAVED_MODEL_FILES, saved_model_files
from skerry.frameworks.client import ask
from skerry.frameworks.tensorflow.own_files import is_inside, is_own
from skerry.ir.core import Module
from skerry.ir.diagnostics import Error

_VERSION = 1


class Origin(NamedTuple):
    """A folder, the digests of its graphs and checkpoint and of its assets, and what was read."""

    folder: str
    sha256: str
    assets_sha256: str
    tags: list[str]
    signatures: list[str]

    @staticmethod
    def of_folder(folder: str, tags: list[str], signatures: list[str]) -> Origin:
        digests = _model_digest(folder), _assets_digest(folder)
        return Origin(os.path.abspath(folder), *digests, tags, signatures)

    @staticmethod
    def of_module(module: Module) -> Origin | None:
        stated = module.attributes.get(ORIGIN)
        if stated is None:
            return None
        fields = stated if isinstance(stated, dict) else {}
        if isinstance(version := fields.get("version"), int) and version > _VERSION:
            raise module.error(f"has a '{ORIGIN}' that a newer Skerry wrote: upgrade to use it")
        origin = Origin(*(fields.get(name) for name in Origin._fields))  # type: ignore[arg-type]
        lists = origin.tags, origin.signatures
        texts = [*origin[:3], *lists[0], *lists[1]] if all(type(x) is list for x in lists) else [0]
        if not all(isinstance(text, str) and "\0" not in text for text in texts):
            raise module.error(f"has a damaged '{ORIGIN}': remove it, or read the model again")
        return origin

    def mark(self, module: Module) -> None:
        module.attributes[ORIGIN] = {**self._asdict(), "version": _VERSION}

    def find(self, target: str) -> str | None:
        """The folder that holds this model now. If it has been moved, that may be the `target`."""
        for folder in dict.fromkeys([self.folder, os.path.abspath(target)]):
            is_same = _is_model(folder) and _model_digest(folder) == self.sha256
            if is_same and _assets_digest(folder) == self.assets_sha256:
                return os.path.realpath(folder)
        return None

    def why_missing(self) -> str:
        state = "has changed since it was read" if _is_model(self.folder) else "is gone"
        return f"its original, '{self.folder}', {state}"


def _is_model(folder: str) -> bool:
    return any(os.path.isfile(os.path.join(folder, name)) for name in SAVED_MODEL_FILES)


def model_files(folder: str) -> list[str]:
    """The files of the SavedModel in `folder`, if that holds one, but for its fingerprint."""
    if not _is_model(folder):
        return []
    names = [*saved_model_files(folder), *_under(folder, "assets"), *_under(folder, "assets.extra")]
    files = [name for name in names if os.path.isfile(os.path.join(folder, name))]
    return sorted(name for name in files if name != "fingerprint.pb")


def _under(folder: str, name: str, above: tuple[str, ...] = ()) -> list[str]:
    """Links to folders are followed, unless they lead out of the model or round in a circle."""
    path = os.path.realpath(os.path.join(folder, name))
    if not os.path.isdir(path) or not is_inside(path, folder):
        return [name]
    inner = [] if path in above else os.listdir(path)
    return [f for entry in inner for f in _under(folder, os.path.join(name, entry), (*above, path))]


def _model_digest(folder: str) -> str:
    names = [name for name in model_files(folder) if name.startswith(("saved_model.", "variables"))]
    return _digest(folder, names)


def _assets_digest(folder: str) -> str:
    return _digest(folder, [n for n in model_files(folder) if n.startswith(f"assets{os.sep}")])


def _digest(folder: str, names: list[str]) -> str:
    total = hashlib.sha256()
    for name in names:
        with open(os.path.join(folder, name), "rb") as file:
            content = hashlib.file_digest(file, "sha256").digest()
        total.update(os.fsencode(Path(name).as_posix()) + b"\0" + content)
    return total.hexdigest()


def copy_files(folder: str, names: Iterable[str], target: str) -> None:
    for name in names:
        path, copy = os.path.join(folder, name), os.path.join(target, name)
        # The graph has been parsed as one, so a link to it shows nothing.
        if name not in SAVED_MODEL_FILES:
            _require_inside(path, folder)
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        shutil.copyfile(path, copy)


def _require_inside(path: str, folder: str) -> None:
    if not is_own(path, folder):
        raise Error(f"will not copy '{path}': it is a link that leaves the model's folder")


def require_own_assets(module: Module, origin: Origin | None, task: str) -> None:
    """Each asset of `module` must be one of the SavedModel in the folder that it names."""
    assets, folder = list(module.walk("tf_saved_model.asset")), module.string_attr(FOLDER) or "."
    if not assets:
        return
    function = "skerry.frameworks.tensorflow.worker.serving:asset_files"
    named = ask("tensorflow", function, os.path.abspath(folder), task=task)
    is_changed = origin is not None and _assets_digest(folder) != origin.assets_sha256
    for op in assets:
        path, name = asset_path(module, op), os.path.normpath(op.string_attr("filename") or "")
        if not os.path.exists(path):
            raise op.error(f"names the file '{path}', which does not exist")
        files = _under(folder, name) if name.startswith(f"assets{os.sep}") else [name]
        if not set(files) <= set(named) or not files:
            raise op.error(f"names '{path}', which is no asset of a SavedModel in '{folder}'")
        if is_changed:
            raise op.error(
                f"names '{path}', but the assets there have changed since they were read"
            )
        for file in files:
            _require_inside(os.path.join(folder, file), folder)
