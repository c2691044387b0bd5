"""One file per command, beside the options and the plumbing that they share."""
