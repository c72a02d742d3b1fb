"""Stand-ins for the commands `spamassassin` and `sa-learn`, and `deciban mail link`."""
