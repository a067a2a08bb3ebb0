"""Other people's parsers, behind the same seam as the built-in ones."""
