"""Prefect flows and schedules: the only code that imports Prefect.

Prefect reads its settings, and may report usage, as soon as it is imported. So `adapter` imports it
only inside functions, after `adapter.configure()`. `service`, `deployments` and `cluster` import it
at the top, and are themselves imported only after that call. Importing any other module here
changes nothing.
"""
