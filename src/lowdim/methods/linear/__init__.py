"""Methods that project on a linear subspace."""
