"""Filtering an account that is reached only by IMAP. See docs/mail/imap.md."""
