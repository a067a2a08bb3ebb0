"""What is done to a parser's tables before a user gets them. No scored image track uses it.

`text_layer` lets a PDF's own text correct them, `surroundings` finds what stands round each,
`joining` makes one table of those that run over pages, and `totals` checks their sums. `doubts`
says in plain words why a cell should be checked.
"""
