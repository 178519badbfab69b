"""Live rooms, in which a class votes from its phones. docs/room.md explains the design."""
