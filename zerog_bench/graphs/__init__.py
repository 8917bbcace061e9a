"""Text-attributed graphs: their types, checks, hashes, summaries and transforms."""
