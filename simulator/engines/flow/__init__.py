"""The flow model: a step as transfers that share links, and work that queues for cores."""
