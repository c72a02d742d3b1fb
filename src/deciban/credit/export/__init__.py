"""The card in forms that other programs run, with the same scores."""
