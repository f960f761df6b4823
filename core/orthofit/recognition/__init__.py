"""Reading a study's design from its table: what can be seen, and what is then proposed.

Each design has a rule in a file of its own. A design that has its own model keeps that file in the model's folder.
"""
