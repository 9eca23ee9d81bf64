"""The names by which TensorFlow marks entry points, and the module of outlined TPU computations."""

from typing import Final

ENTRY_MARKS: Final = ("tf.entry_function", "tf_saved_model.exported_names")
OUTLINED_MODULE: Final = "_tpu_v1_compat_outlined"
