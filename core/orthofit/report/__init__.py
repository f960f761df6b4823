"""Tables, charts and prose, and their renderers."""
