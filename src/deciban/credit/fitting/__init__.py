"""From a sample to a card. docs/credit/fitting.md explains each step."""
