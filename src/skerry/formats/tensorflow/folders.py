"""The files of a SavedModel."""

from __future__ import annotations

import os

SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")


def saved_model_files(folder: str) -> list[str]:
    """The files of the SavedModel in `folder` that go by fixed names. Its assets do not."""
    from glob import glob

    patterns = [*SAVED_MODEL_FILES, "fingerprint.pb", "keras_metadata.pb"]
    patterns += ["debug/saved_model_debug_info.pb", "variables/variables.index"]
    patterns += ["variables/variables.data-?????-of-?????"]
    return [
        os.path.normpath(name) for pattern in patterns for name in glob(pattern, root_dir=folder)
    ]
