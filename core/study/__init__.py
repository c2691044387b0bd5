"""Actors, logs and grid together."""
