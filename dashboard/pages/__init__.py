"""The pages, in the order of the navigation bar."""

from dashboard.pages import compare, explain, lab, library, loop, report, verify

PAGES = tuple(page.PAGE for page in (explain, verify, loop, compare, lab, library, report))
