"""Compiles the hot modules with mypyc when a wheel is built. All else is in pyproject.toml.

The same source is installed uncompiled if there is no C compiler, if compiling fails, or if
SKERRY_INTERPRETED is set. An editable install is never compiled, so it cannot run stale code.
"""

import os
import shutil
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import setup
from setuptools.command.build_ext import build_ext

# Compiling drops docstrings, which are the help of passes, so no pass function is in these.
COMPILED = [
    "ir/*.py",
    "syntax/*.py",
    "build/builder.py",
    "build/insertion_point.py",
    "dialects/hlo/region_syntax.py",
    "dialects/tf_executor/graph.py",
    "analysis/*.py",
    "rewrite/*.py",
    "checker/*.py",
    "checker/kernel/*.py",
    "checker/semantics/*.py",
    "checker/tactics/alignment.py",
    "checker/tactics/ordering.py",
    "frameworks/location_tags.py",
    "passes/general/branch_merging.py",
    "passes/tf/control_flow/control_flow_forms.py",
    "passes/tf/control_flow/functional_converter.py",
    "passes/tf/executor/deadness.py",
    "passes/tf/executor/islands.py",
    "passes/tf/executor/island_plans.py",
    "passes/tf/executor/nearest_merging.py",
    "passes/tf/host/channels.py",
    "passes/tf/host/host_marks.py",
    "passes/tf/host/host_program.py",
]
INTERPRETED = [
    "*/__init__.py",
    "checker/allowances.py",
    "checker/diff.py",
    "checker/contract.py",
    "checker/precision.py",
    "checker/semantics/old_forms.py",
    "ir/arrays.py",
    "ir/attribute_view.py",
    "ir/buffer_file.py",
    "ir/codecs.py",
    "ir/diagnostics.py",
    "ir/dialect.py",
    "ir/literals.py",
    "ir/named_values.py",
    "ir/python_values.py",
    "ir/read_only.py",
    "ir/schema.py",
    "rewrite/tracing.py",
    "syntax/standard_forms.py",
]


def warn_interpreted(reason):
    print(f"skerry: installing without compiling: {reason}", file=sys.stderr)


def has_compiler():
    compiler = os.environ.get("CC") or sysconfig.get_config_var("CC")
    return sys.platform == "win32" or bool(compiler and shutil.which(compiler.split()[0]))


def extensions(scratch):
    if "bdist_wheel" not in sys.argv or os.environ.get("SKERRY_INTERPRETED"):
        return []
    if not has_compiler():
        warn_interpreted("there is no C compiler")
        return []
    matches = {path for pattern in COMPILED for path in Path("src/skerry").glob(pattern)}
    paths = sorted(str(path) for path in matches if not any(map(path.match, INTERPRETED)))
    checks = ["--config-file=", "--follow-imports=silent", "--ignore-missing-imports"]
    checks += ["--no-site-packages", f"--cache-dir={scratch}/cache"]
    try:
        from mypyc.build import mypycify

        options = {"opt_level": "2", "debug_level": "0", "group_name": "skerry"}
        return mypycify([*checks, *paths], target_dir=f"{scratch}/c", multi_file=True, **options)
    except (Exception, SystemExit) as error:
        warn_interpreted(f"mypyc failed: {error}")
        return []


class BuildAllOrNothing(build_ext):
    """The compiled modules work only together, so one failure drops them all."""

    def run(self):
        try:
            super().run()
        except Exception as error:
            warn_interpreted(error)
            for extension in self.extensions:
                Path(self.get_ext_fullpath(extension.name)).unlink(missing_ok=True)
            self.extensions.clear()

    def build_extensions(self):
        """Compile the C files side by side: setuptools would take them one after another."""
        compile_files = self.compiler.compile

        def compile_in_parallel(sources, **options):
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                batches = pool.map(lambda source: compile_files([source], **options), sources)
                return [path for batch in batches for path in batch]

        if self.compiler.compiler_type == "unix":
            self.compiler.compile = compile_in_parallel
        super().build_extensions()


# Outside the checkout, so that nothing from an earlier build gets into this one.
with tempfile.TemporaryDirectory() as scratch:
    setup(
        ext_modules=extensions(scratch),
        cmdclass={"build_ext": BuildAllOrNothing},
        options={"build": {"build_base": scratch}},
    )
