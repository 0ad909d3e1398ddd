"""Running the analysis of a project, when it is asked for and in the background."""
