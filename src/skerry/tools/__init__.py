"""Tools on whole modules: reduce, extract, view, report and stats."""
