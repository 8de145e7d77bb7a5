"""Tables and pictures in and out, and model files."""
