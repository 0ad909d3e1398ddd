"""What runs inside users' own interpreters: Python 3.9+, standard library and relative imports only."""
