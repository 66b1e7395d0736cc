"""Results as tables, for a terminal and for a notebook.

A layout turns a result into neutral tables, which both renderers share. To give a result class its own,
decorate a function from that class to a list of `Table` with `@layout.register`.
"""

# Importing these registers their layouts.
from likespec.display import bayes, construction, fit, hypothesis, studies, summary  # noqa: F401
from likespec.display.page import layout
from likespec.display.render import as_html, as_text
from likespec.display.table import Table

__all__ = ["Table", "as_html", "as_text", "layout"]
