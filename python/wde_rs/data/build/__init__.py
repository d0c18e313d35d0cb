"""Building data sets from tables, the same way for users' and for shipped ones."""
