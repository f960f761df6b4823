"""One palette for every format: hues after Okabe and Ito, darkened to stand out on white."""

COLOURS = {
    "primary": "#0b6aa8",
    "secondary": "#d9730d",
    "tertiary": "#0a8f6c",
    "quaternary": "#b0569a",
    "quinary": "#56a8d8",
    "danger": "#c0362c",
    "muted": "#66707c",
    "ink": "#1c2430",
    "grid": "#e4e8ec",
    "paper": "#ffffff",
}
# The last is the face that Typst always has.
SANS = "Inter, 'Segoe UI', 'Helvetica Neue', Arial, 'Liberation Sans', sans-serif, 'Libertinus Serif'"


def themed_colour(name: str) -> str:
    """The colour as a CSS variable that a page may set."""
    return f"var(--of-{name},{COLOURS[name]})"
