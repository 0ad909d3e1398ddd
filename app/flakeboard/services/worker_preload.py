"""Imported by the process that workers are forked from, and by no other. They share what it loads."""

import gc
import signal

import flakeboard.services.analysis.passes
import flakeboard.services.ingest  # noqa: F401

signal.signal(signal.SIGTERM, signal.SIG_IGN)  # like its workers, it ends with the server
gc.freeze()  # a collection in a worker would copy every page
