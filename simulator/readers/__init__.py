"""Other tools' files to variables or a cluster."""
