"""What is measured in a photo. See docs/image/features.md."""
