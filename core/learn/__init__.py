"""Training attackers and defenders against each other."""
