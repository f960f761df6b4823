"""Plain descriptions of tables, charts and documents, and the renderers that write them out."""
