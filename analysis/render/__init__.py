"""Turn tables and figures into files and a page. Nothing here knows what a table is about."""
