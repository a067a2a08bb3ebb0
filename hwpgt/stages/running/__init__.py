"""Where a stage's jobs run, and how a fault in one is kept from the rest."""
