"""Whether a claimed fix works: which runs hold it, how the test did before it, and how it has done since."""
