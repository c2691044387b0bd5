"""One file for each panel. A panel has a `layout()`, and the `PARTS` that fill it in."""
