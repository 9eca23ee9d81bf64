"""MLIR's text: the parser, the printer, and what dialects use to describe their custom forms."""
