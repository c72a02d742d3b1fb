"""A message as SpamAssassin shows it to rules.

Rules were written against its reading of mail, quirks included, which differs from what a mail
reader shows and so from `deciban.mail.message`. Everything that patterns see is bytes.
"""
