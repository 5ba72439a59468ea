"""The step description, and the two engines that read it."""
