"""The pages, in the order of the navigation bar."""

from dashboard.pages import explain

PAGES = (explain.PAGE,)
