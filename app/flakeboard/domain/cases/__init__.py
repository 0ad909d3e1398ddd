"""The rules of triage: what opens a case, what moves it, and what proves its fix."""
