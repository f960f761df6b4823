"""The classes and results that library users meet."""
