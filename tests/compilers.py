"""Compile LaTeX and Typst with the real compilers, and read the result back."""

import io
import subprocess
import tempfile
from pathlib import Path

import pypdf
import typst

BARE_ARTICLE = r"\documentclass{article}\usepackage{booktabs}\begin{document}"


def latex_pdf(source):
    """A fragment is set in a bare article with booktabs alone. A float taller than the page fails."""
    if r"\documentclass" not in source:
        source = "\n".join([BARE_ARTICLE, source, r"\end{document}"])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.tex").write_text(source, encoding="utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "main.tex"]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        assert run.returncode == 0, run.stdout[-2000:]
        assert "Float too large" not in run.stdout, run.stdout[-2000:]
        return Path(folder, "main.pdf").read_bytes()


def typst_pdf(source):
    """Only Typst's own fonts are used, as on a machine that has no others."""
    return typst.compile(source.encode(), ignore_system_fonts=True)


def pdf_text(pdf):
    return "\n".join(page.extract_text() for page in pypdf.PdfReader(io.BytesIO(pdf)).pages)


def latex_text(source):
    return pdf_text(latex_pdf(source))


def typst_text(source):
    return pdf_text(typst_pdf(source))
