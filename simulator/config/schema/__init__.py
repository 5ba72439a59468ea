"""The shape of a config, one file a section. The JSON Schema is generated from these."""
