"""Importing this does the work that every `flakeboard` process would repeat. Only the fork server does so."""

import gc
import importlib
import pkgutil

import psycopg  # noqa: F401
import sqlalchemy.dialects.postgresql.psycopg  # noqa: F401

from flakeboard import cli, web
from flakeboard.web.rendering.templating import templates

gc.disable()
for package in (cli, web):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
for name in templates.list_templates():
    templates.get_template(name)
gc.freeze()
gc.enable()
