"""Writes a live cluster as the role's variables, and holds them to the role's own plan."""
