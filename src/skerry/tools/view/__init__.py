"""Pictures of modules."""

from skerry.tools.view.dot import to_dot
from skerry.tools.view.notebook import notebook_html

__all__ = ["notebook_html", "to_dot"]
