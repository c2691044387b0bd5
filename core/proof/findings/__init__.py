"""Hidden strategies: what a policy does in its domain that its log never showed."""
