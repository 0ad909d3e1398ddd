"""Importing this does the work that every `flakeboard` process would repeat. Only the fork server does so."""

import gc
import importlib
import pkgutil
import tempfile
from io import BytesIO

import psycopg  # noqa: F401
import sqlalchemy.dialects.postgresql.psycopg  # noqa: F401
from fastapi.routing import iter_route_contexts

from flakeboard import cli, web
from flakeboard.domain.origin import Env, Origin
from flakeboard.services.analysis.passes import catch_up
from flakeboard.services.backend import open_backend
from flakeboard.services.ingest import ingest
from flakeboard.services.projects import get_project
from flakeboard.settings import Settings
from flakeboard.web import server
from flakeboard.web.rendering.templating import templates
from tests.support.reports import report
from tests.support.servers import app_on

gc.disable()
for package in (cli, web):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
for name in templates.list_templates():
    templates.get_template(name)
with (
    tempfile.TemporaryDirectory() as folder,
    open_backend(Settings(database_url=f"sqlite:///{folder}/warm.db")) as backend,
):
    ingest(backend, "warm", Origin(Env.CI), [("junit.xml", BytesIO(report({"test_pay": "retry"})))])
    catch_up(backend, get_project(backend, "warm"))
    list(iter_route_contexts(app_on(backend).routes))
server.create_app = app_on
gc.freeze()
gc.enable()
