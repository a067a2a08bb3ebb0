"""How work runs: worker processes, devices, isolated failures and progress."""

# Not in devices.py, since the command line needs these names without importing torch.
DEVICES = ("auto", "cpu", "cuda")
