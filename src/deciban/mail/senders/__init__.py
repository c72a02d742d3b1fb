"""Who really sent a message: SPF, DKIM, DMARC and block lists. See docs/mail/senders.md."""
