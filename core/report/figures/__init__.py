"""The figures of an explanation, which the page and the report share.

Each takes an `Explanation`. `region_map`, `surface`, `response` and `time_series` give a plotly
figure as a plain dict that `json.dumps` takes, or None where there is nothing to draw. Show them
with `CONFIG`. `tree_window` gives the visible part of the tree, laid out.
"""

from core.report.figures.region_map import region_map
from core.report.figures.response import response
from core.report.figures.style import CONFIG
from core.report.figures.surface import surface
from core.report.figures.time_series import time_series
from core.report.figures.tree_window import tree_window

__all__ = ["CONFIG", "region_map", "response", "surface", "time_series", "tree_window"]
