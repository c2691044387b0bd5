"""One module per format, each with `read(source, options) -> Reading`, and what they share."""
