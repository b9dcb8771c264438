"""What every dialect is built from: types, syntax, and the graph in which primitives are applied."""
