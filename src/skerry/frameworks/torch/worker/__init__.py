"""What runs in PyTorch's worker, where torchax may change global settings as it is imported."""

import sys
from types import ModuleType

# torchax's table for autocast names ops that PyTorch 2.13 has dropped. Lowering does not use it.
sys.modules.setdefault("torchax.amp", ModuleType("torchax.amp"))
