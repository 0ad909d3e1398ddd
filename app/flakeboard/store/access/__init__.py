"""Accounts, sign-ins, tokens and the answers to forms."""
