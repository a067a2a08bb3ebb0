"""A parser's answers on a dataset, paired with the truth and scored: `runs/NAME/`."""
