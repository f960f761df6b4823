"""File readers, and nothing else. `orthofit.data.reading` chooses among them."""
