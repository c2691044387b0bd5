"""Figures, sentences and documents, shared by the page and the report."""
