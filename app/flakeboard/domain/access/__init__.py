"""Who may do what: accounts, credentials and the rules about them."""
