"""Evidence on how far an estimate can be trusted."""
