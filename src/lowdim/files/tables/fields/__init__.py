"""Text formats of particular fields, each known by its own marks and not by the name of the file."""
