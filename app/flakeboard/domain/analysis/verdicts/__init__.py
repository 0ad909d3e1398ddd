"""From one test's history to its verdict and rate: `judgement.py`, then `assessment.py`."""
