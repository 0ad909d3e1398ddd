"""Imported by the process that workers are forked from, and by no other. They share what it loads."""

import gc
import signal

import flakeboard.services.analysis.passes
import flakeboard.services.ingest  # noqa: F401
from flakeboard.junit.decoding import as_utf8

list(as_utf8("", iter([b"<testsuite/>"])))  # the first use loads 25 MB of tables
signal.signal(signal.SIGTERM, signal.SIG_IGN)  # like its workers, it ends with the server
gc.freeze()  # a collection in a worker would copy every page
