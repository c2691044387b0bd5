"""Property checks, certificates, findings and comparison."""
