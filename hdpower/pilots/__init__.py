"""Power from the user's own rows. Importing the package registers the family `pilot`."""

from hdpower.pilots.pilot import Pilot

__all__ = ["Pilot"]
