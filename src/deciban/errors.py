"""The one error that commands show to their user."""


class DecibanError(Exception):
    """Bad usage, input or stored data. The message names the cause and what to do next."""
