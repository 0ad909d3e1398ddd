"""Watches a pytest session from inside, and writes what it saw as a JUnit report.

It runs in users' own interpreters, so it imports only the standard library, pytest and itself. `places`,
`real`, `watcher`, `lookups` and `journal` are also loaded by every Python child of a test, and keep to the
modules that the interpreter has loaded already.
"""
