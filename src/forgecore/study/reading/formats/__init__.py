"""A reader for each kind of file, which returns a raw Table. `choice` picks one."""
