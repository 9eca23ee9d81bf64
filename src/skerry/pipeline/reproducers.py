"""Reproducers: a module together with the pipeline that fails on it, in MLIR's format."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence

from skerry.formats.names import TEXT
from skerry.formats.saving import opened_output, write_module
from skerry.ir.core import Module
from skerry.ir.diagnostics import Diagnostic, Error
from skerry.pipeline.options import names_a_path
from skerry.pipeline.parsing import parse_pipeline, pipeline_text
from skerry.pipeline.registry import is_builtin, is_registered
from skerry.pipeline.runner import Hook
from skerry.pipeline.steps import Step
from skerry.syntax.attribute_printer import PrintOptions

_SECTION, _GROUP = "external_resources", "mlir_reproducer"
_OLD_HEADER = r"""(?m)^// configuration:.*?-pass-pipeline=(['"])(.*?)\1"""
_OUTPUT_OPTION = r"(?:^|_)(?:out|output|log|dump|save|report|write)(?:_|$)"
_REACHING_OUT = (
    r"snapshot-op-locations|transform-(?:interpreter|preload)|gpu-module-to-binary|gpu-lower-to-"
    r"|text-file|freeze-assets"
)
"""The borrowed passes that touch files or start programs, even without an option."""


class PassError(Error):
    """An exception in the pass `pass_name`. The file `reproducer`, if any, replays it."""

    def __init__(
        self, diagnostics: list[Diagnostic], pass_name: str, reproducer: str | None
    ) -> None:
        super().__init__(diagnostics)
        self.pass_name = pass_name
        self.reproducer = reproducer

    def __reduce__(self) -> tuple[object, ...]:
        """So that it can come back from a pool of processes."""
        return PassError, (self.diagnostics, self.pass_name, self.reproducer)


def take_steps(module: Module) -> list[Step]:
    """The steps that the reproducer `module` names. The module is then a reproducer no more.

    The file may come from anyone, so a step that reaches other files must be asked for by hand.
    """
    steps = parse_pipeline(_take_pipeline(module))
    for step in filter(_reaches_files, steps):
        import shlex

        raise Error(
            f"--run-reproducer: the pass '{step.name}' would read or write other files, which a "
            "reproducer cannot ask for. If you trust its pipeline, give it yourself in place of "
            f"that flag: {shlex.quote(f'--pass-pipeline={pipeline_text(steps)}')}"
        )
    return steps


def _reaches_files(step: Step) -> bool:
    if step.is_borrowed:
        # A wheel's options are its own to read, and may hold whole pipelines with theirs.
        text = step.options_text
        words = re.findall(r"([\w-]+)\s*=", text)
        has_path = any(map(names_a_path, words)) or re.search(r"[/\\]", text)
        return bool(has_path or re.search(_REACHING_OUT, f"{step.name} {text}"))
    if is_builtin(step.name):
        return bool(step.named_files())
    # Nothing obliges a user's pass to say which options are paths.
    return bool(step.named_files()) or any(
        re.search(r"[/\\]", text) or os.path.lexists(text) or re.search(_OUTPUT_OPTION, name)
        for name, value in step.options.items()
        for text in (value if isinstance(value, tuple) else [value])
        if isinstance(text, str) and text
    )


def _take_pipeline(module: Module) -> str:
    pipeline = module.metadata.get(_SECTION, {}).pop(_GROUP, {}).get("pipeline")
    if isinstance(pipeline, str):
        return pipeline
    header = re.search(_OLD_HEADER, module.source.text[: 1 << 16]) if module.source else None
    if header is None:
        raise Error("--run-reproducer: the input names no pipeline in an mlir_reproducer resource")
    return header[2]


class ExplainCrashes(Hook):
    """Turns an exception in a pass into a `PassError`, and writes a reproducer.

    `reload` gives the module as it was before the first pass. Without it, the module is copied
    before each pass that is not built in. With a `path`, every failure leaves a reproducer there.
    """

    sees_each_pass = False

    def __init__(
        self,
        reload: Callable[[], Module] | None = None,
        path: str | None = None,
        plugins: Sequence[str] = (),
    ) -> None:
        self._reload = reload
        self._path = path
        self._plugins = plugins
        self._copy: Module | None = None
        self._steps: list[Step] = []

    def before(self, step: Step, module: Module) -> None:
        if self._reload is None:
            self._steps = []
            self._copy = None if is_builtin(step.name) or step.is_borrowed else module.clone()
        self._steps.append(step)

    def failed(self, step: Step, module: Module, error: Exception) -> None:
        from skerry.frameworks.client import CrashError
        from skerry.pipeline.plugins import users_traceback, was_raised_by_user

        is_ours = is_builtin(step.name) or step.is_borrowed or step.seconds is not None
        if step.is_borrowed and step.seconds is None and self._reload is None:
            self._copy = module.clone()  # a failed trip changes nothing
        if isinstance(error, CrashError):
            path, notes = self._write_reproducer()
            raise PassError([*error.diagnostics, *notes], step.name, path) from error
        if isinstance(error, (BrokenPipeError, MemoryError, Warning)):
            return
        if isinstance(error, Error) and (is_ours or was_raised_by_user(error)):
            if self._path is not None:
                error.diagnostics += self._write_reproducer()[1]
            return
        if is_ours:
            problem = f"internal error in pass '{step.name}': {type(error).__name__}: {error}"
        else:
            problem = f"pass '{step.name}' raised an exception\n{users_traceback(error)}"
        path, notes = self._write_reproducer()
        raise PassError([Diagnostic(problem), *notes], step.name, path) from error

    def _write_reproducer(self) -> tuple[str | None, list[Diagnostic]]:
        module = self._reload() if self._reload else self._copy
        if module is None:
            return None, []
        settings: dict[str, str | bool] = {"pipeline": pipeline_text(self._steps)}
        settings |= {"disable_threading": True, "verify_each": True}
        groups = {**module.metadata.get(_SECTION, {}), _GROUP: settings}
        module.metadata = {**module.metadata, _SECTION: groups}
        try:
            path = self._path or _temporary_file()
            with opened_output(path, "reproducer", at_once=True) as file:
                write_module(module, file, TEXT, PrintOptions(generic=True, debug_info=True))
        except (Error, OSError) as error:
            return None, [Diagnostic(f"no reproducer was written: {error}", severity="note")]
        note = f"wrote a reproducer; replay it with: {self._replay(path)}"
        return path, [Diagnostic(note, severity="note")]

    def _replay(self, path: str) -> str:
        import shlex

        name = self._steps[-1].name
        if self._reload is None and not (is_registered(name) or self._steps[-1].is_borrowed):
            return f"skerry.run(skerry.load({path!r}), {name})"
        loads = [word for plugin in self._plugin_files() for word in ("--load", plugin)]
        flag = "--run-reproducer"
        if any(map(_reaches_files, self._steps)):
            flag = f"--pass-pipeline={pipeline_text(self._steps)}"
        return shlex.join(["skerry-opt", *loads, flag, path])

    def _plugin_files(self) -> Sequence[str]:
        if self._reload is not None or self._steps[-1].is_borrowed:
            return self._plugins
        code = getattr(self._steps[-1].function, "__code__", None)
        return [code.co_filename] if code and os.path.isfile(code.co_filename) else []


def _temporary_file() -> str:
    import tempfile

    handle, path = tempfile.mkstemp(".mlir", "skerry-reproducer-")
    os.close(handle)
    return path
