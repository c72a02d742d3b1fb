"""SpamAssassin's rule language. See docs/mail/rules.md; `ruleset.RuleSet` is the way in."""
