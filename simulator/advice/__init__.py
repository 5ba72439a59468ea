"""Checks on an answer, remedies, and the wording of findings."""
