"""From labelled photos to a model, and an honest account of it."""
