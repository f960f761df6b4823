"""The views, made of Panel components that follow the store. `scope.py` is the place to start reading."""
