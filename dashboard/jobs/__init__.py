"""Long work, off the web server: one mechanism for trees, proofs, training and reports."""
