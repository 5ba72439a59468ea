"""What a step does, as data, and the load that it puts on each resource."""
