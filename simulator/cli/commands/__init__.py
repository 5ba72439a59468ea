"""One module for each command, each with a function called `command`."""
