"""From files and arrays to the numeric sample that is analysed."""
