"""The schema, one module a noun."""

import importlib
import pkgutil

from sqlalchemy import MetaData

from flakeboard.store.tables.base import metadata


def whole_schema() -> MetaData:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return metadata
