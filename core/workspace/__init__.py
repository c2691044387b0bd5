"""What users store: actors, logs, studies and named views, in one folder."""

from core.workspace.items import InUse, Item
from core.workspace.library import Workspace

__all__ = ["InUse", "Item", "Workspace"]
