"""The board, a case's page, and the forms that change cases."""
