"""Tables, JSON, charts, the HTML page and traces."""
