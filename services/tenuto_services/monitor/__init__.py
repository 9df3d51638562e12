"""How the served models are doing, read from the ledger."""
