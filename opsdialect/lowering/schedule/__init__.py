"""A loop nest before a machine is chosen: what it reads, what it folds, and how long sums stay accurate."""
