"""The reductions: a declaration for each, and the shapes, plans and public functions of all."""
