"""How the effect differs between rows."""
