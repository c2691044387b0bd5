"""Voltleaf's public names. Each loads on first use, so importing `core` costs nothing."""

from importlib import import_module
from typing import Any

_HOMES = {
    "Actor": "core.actor.network",
    "InputError": "core.errors",
    "Log": "core.log.model",
    "Tree": "core.tree.model",
    "build_tree": "core.tree.build",
    "certify": "core.proof.certificate",
    "check": "core.proof.check",
    "check_all": "core.proof.check",
    "check_vnnlib": "core.proof.vnnlib",
    "compare": "core.proof.compare",
    "load_actor": "core.actor.load",
    "load_log": "core.log.load",
    "load_properties": "core.proof.properties",
    "load_tree": "core.tree.storage",
    "override": "core.tree.override",
    "save_properties": "core.proof.properties",
    "save_tree": "core.tree.storage",
    "simplify": "core.tree.simplify",
    "to_network": "core.learn.to_network",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'core' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
