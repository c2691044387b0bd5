"""Scenarios, grids, power flow and simulation."""
