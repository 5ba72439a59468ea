"""Commands: parse, call the library, show."""
