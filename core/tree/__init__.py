"""Exact decision trees of actors (NN2EQCDT)."""
