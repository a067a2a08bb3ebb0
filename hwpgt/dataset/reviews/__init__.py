"""Reviewers' decisions, and what they make of a dataset's rows.

1. `log` keeps every decision. It is the one record that no rebuild could make again.
2. `decisions` tells which of them a row falls under, and `overlay` gives that row as it is stored.
   The stored row keeps what was replaced, so the overlay can be taken off again.
3. `correction` makes a corrected grid's words, roles and entities, with the boxes of `locating`.
4. Every arriving edition passes through the overlay, so decisions outlive rebuilds. `settling`
   commits anew the editions that new decisions are about.
"""
