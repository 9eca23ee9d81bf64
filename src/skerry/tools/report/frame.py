"""What every HTML page of ours has around its content."""

from __future__ import annotations

from collections.abc import Iterable
from importlib import resources

from skerry.tools.excerpts import markup_text

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def framed(title: str, headline: str, sections: Iterable[str]) -> str:
    """A page that needs no other file and runs no script. `title` is text, and the rest is HTML."""
    style = resources.files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    heading = markup_text(title)
    return "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>Skerry: {heading}</title>\n<style>\n{style}</style>\n</head>\n<body>",
            f"<h1>{heading}</h1>\n<p>{headline}</p>",
            *sections,
            "</body>\n</html>\n",
        ]
    )
