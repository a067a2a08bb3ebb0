"""Labelled table images from HWP documents, and scores for table parsers."""
