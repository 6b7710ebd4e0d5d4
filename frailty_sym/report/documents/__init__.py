"""A page of mathematics as data, and each form in which it is written."""
