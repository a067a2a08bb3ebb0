"""The steps of `hwpgt build`: plan the work, label each document apart, and record it."""
