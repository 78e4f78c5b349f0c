"""The doctor's own checks. Each is a pure function of the snapshot and the census."""
