"""From a project's history to verdicts, rates, divergences and clues."""
