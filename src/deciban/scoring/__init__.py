"""From scores to decisions: odds, thresholds, metrics and model files."""
