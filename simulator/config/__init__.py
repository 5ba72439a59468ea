"""YAML to a checked Scenario."""
