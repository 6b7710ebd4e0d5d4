"""Formulas and sentences as text, LaTeX and MathML, in the reader's letters."""
