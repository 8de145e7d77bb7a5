"""Tables and pictures in and out, and the kind of each column."""
