"""The functions that the interface calls in the engine worker."""


def count_lines(content: bytes) -> int:
    return content.count(b"\n")
