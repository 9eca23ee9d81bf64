"""The hook behind `--check`."""

from __future__ import annotations

import warnings
from collections.abc import Callable

from skerry.checker.equivalence import Checker
from skerry.checker.verdict import EQUIVALENT, PROVED, Verdict
from skerry.dialects.tf.marks import OUTLINED_MODULE
from skerry.ir.core import Module, erase_ops
from skerry.ir.diagnostics import Diagnostic, Error, PassWarning
from skerry.ir.identity import are_identical
from skerry.ir.symbols import symbol_name
from skerry.pipeline.runner import Hook
from skerry.pipeline.steps import Step


class CheckEach(Hook):
    """Holds each pass to its contract, by comparing copies from before and after it.

    A pass that cannot be checked fails too, or if it `allows_undecided`, only gets a warning.
    """

    def __init__(
        self,
        allows_undecided: bool = False,
        time_limit: float | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> None:
        self.verdicts: dict[Step, Verdict] = {}
        self._checker = Checker(time_limit=time_limit, progress=progress)
        self._allows_undecided = allows_undecided
        self._module: Module | None = None
        self._copy: Module | None = None

    def before(self, step: Step, module: Module) -> None:
        if self._copy is None or module is not self._module:
            self._module, self._copy = module, module.clone()

    def after(self, step: Step, module: Module) -> None:
        before, self._copy = self._copy, None
        assert before is not None
        # This is measured, so that no pass escapes the check by saying that it did nothing.
        if are_identical(before, module):
            self._copy = before
            summary = "proved: the pass changed nothing"
            self.verdicts[step] = Verdict(EQUIVALENT, summary, {}, [], basis=PROVED)
            return
        after = module.clone()
        verdict = self.verdicts[step] = self._verdict(step, before, after)
        if verdict.status == "different":
            raise Error(f"pass '{step.name}' changed what the program does\n{verdict}")
        if not verdict:
            message = f"pass '{step.name}' could not be checked\n{verdict}"
            if not self._allows_undecided:
                advice = "to go on all the same, use --allow-undecided or allow_undecided=True"
                raise Error(f"{message}\n{advice}")
            warnings.warn(PassWarning(Diagnostic(message, severity="warning")), stacklevel=2)
        self._copy = after

    def failed(self, step: Step, module: Module, error: Exception) -> None:
        self._copy = None

    def _verdict(self, step: Step, before: Module, after: Module) -> Verdict:
        verdict = self._checker.check(before, after, step.contract)
        if verdict or step.depth != 1:
            return verdict
        hosts = before.clone(), after.clone()
        old, new = map(_take_tpu_computations, hosts)
        if old is None or new is None or not are_identical(*hosts):
            return verdict
        # A session runs its graph in parts, so the TPU computations do not race with the rest.
        verdict = self._checker.check(old, new, step.contract)
        verdict.notes.append("each function of the nested module is compared on its own")
        return verdict


def _take_tpu_computations(module: Module) -> Module | None:
    """Empty the module that island outlining made, and return what it was."""
    for op in module.body.ops:
        if isinstance(op, Module) and symbol_name(op) == OUTLINED_MODULE:
            copy = op.clone()
            erase_ops(op.body.ops)
            return copy
    return None
