"""A run's JSON, written for other programs. Only the keys that every kind of run has are required."""
