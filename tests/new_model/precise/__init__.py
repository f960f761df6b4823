"""The precision-weighted slope."""
