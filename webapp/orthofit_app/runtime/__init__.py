"""The Python side of the glue between the page and its workers.

Views use `client` to reach the engine and `page` to reach the browser. Engine functions use `reporting`.
The modules named `*_worker` are what each kind of worker runs.
"""
