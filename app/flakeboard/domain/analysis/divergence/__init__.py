"""How a test differs between CI and developers' machines. One module for each kind."""
