"""Logs of voltages and actions, and the files that hold them."""
