"""An independent check that a tree equals its actor. It shares no code with the builder."""

from core.proof.certificate.issue import Certificate, certify

__all__ = ["Certificate", "certify"]
