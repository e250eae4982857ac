"""One small module per file format. Each gives the one record type."""
