"""Actors: the network, the meaning of its signals, and the files that hold it."""
