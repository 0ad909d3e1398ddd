"""Flakeboard: self-hosted triage for flaky tests."""

__version__ = "0.2.0"
