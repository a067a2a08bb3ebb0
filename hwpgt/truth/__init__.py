"""What a page shows of a table, checked against the page itself.

The renderer, or `printed` for a publisher's PDF, makes a claim (`claims`). `verify` checks it with
`cell_checks` and `table_checks`, which look at `letters` and `ink`. A claim that passes becomes a
label with a visible `grid`, a `kind` and a `context`.
"""
