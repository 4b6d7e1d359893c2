"""Statistics of a dataset and of the record beside it, and theory for its cells. Nothing here draws."""
