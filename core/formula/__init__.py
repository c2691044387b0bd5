"""Linear conditions: parsing and printing."""
