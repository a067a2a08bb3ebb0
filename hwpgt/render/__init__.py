"""Lays a Document out as Hancom would, prints it to PDF, and degrades page images.

pdf.py is the way in. pages.py fills the pages, typesetter.py turns their content into pieces, and
html.py and weasy.py print what was drawn.
"""
