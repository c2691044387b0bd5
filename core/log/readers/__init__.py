"""One file per format. Each offers `read(path, options) -> Log`."""
