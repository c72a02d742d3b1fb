"""Learn from many messages at once: their n-grams and words, then the points and the threshold."""
