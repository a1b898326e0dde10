"""One module a command: the function of its name, unless it has a `register(app)`."""
