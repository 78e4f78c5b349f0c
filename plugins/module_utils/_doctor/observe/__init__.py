"""Reads what the doctor needs beyond the gate's snapshot."""
