"""Derivations for a terminal, a page and a notebook; the handbook; the table of `verify`."""
