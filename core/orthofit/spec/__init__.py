"""The specification of an analysis: its model and every option."""
