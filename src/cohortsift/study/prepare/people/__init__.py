"""Who is studied: the rows, their design and subgroups, the folds, and another cohort."""
