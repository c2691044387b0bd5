"""How far two policies are apart on one domain."""

from core.proof.compare.comparison import Comparison, Difference, DifferenceMap, Share
from core.proof.compare.measure import compare

__all__ = ["Comparison", "Difference", "DifferenceMap", "Share", "compare"]
