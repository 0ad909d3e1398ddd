"""Reading cases, and changing them by hand, by a hunt or by a pass of the analysis."""
