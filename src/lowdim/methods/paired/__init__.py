"""Methods that relate the columns of X to those of a target."""
