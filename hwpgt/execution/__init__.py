"""How work runs: worker processes, devices, isolated failures and progress."""
