"""The contents of a file, with positions in it."""

import re


class Text:
    """The contents of a file. Its lines are counted only when a message needs them."""

    def __init__(self, name: str, text: str, first_line: int = 1) -> None:
        self.name = name
        self.text = text
        self.first_line = first_line
        self._line_starts: list[int] | None = None

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of `offset`, both from 1."""
        import bisect

        if self._line_starts is None:
            self._line_starts = [0, *[newline.end() for newline in re.finditer("\n", self.text)]]
        index = bisect.bisect_right(self._line_starts, offset) - 1
        return self.first_line + index, offset - self._line_starts[index] + 1
