"""Puts tests/new_model/huber.py among the models, as saving it in that package would."""

import sys
from contextlib import contextmanager
from pathlib import Path

from orthofit import models

FOLDER = Path(__file__).parent / "new_model"


@contextmanager
def huber_installed():
    models.__path__.append(str(FOLDER))
    models.import_from_each_folder("model")
    try:
        yield
    finally:
        del models.MODELS["huber"], sys.modules["orthofit.models.huber.model"]
        models.__path__.pop()
