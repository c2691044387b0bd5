"""The whole tree, which `core.load_tree` reads back without loss."""

from pathlib import Path

from core.tree.model import Tree
from core.tree.storage import tree_to_json

SCHEMA = Path(__file__).with_name("tree.schema.json")


def write(tree: Tree) -> bytes:
    return tree_to_json(tree)
