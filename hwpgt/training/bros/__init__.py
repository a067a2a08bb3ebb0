"""Training the BROS extractor."""
