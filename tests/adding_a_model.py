"""Puts tests/new_model/huber.py among the models, as saving it in that package would."""

import sys
from contextlib import contextmanager
from pathlib import Path

from orthofit import models

FOLDER = Path(__file__).parent / "new_model"


@contextmanager
def huber_installed():
    models.__path__.append(str(FOLDER))
    exec(Path(models.__file__).read_text(), vars(models))  # Importing again would forget the added folder.
    try:
        yield
    finally:
        del models.MODELS["huber"], sys.modules["orthofit.models.huber"]
        models.__path__.pop()
