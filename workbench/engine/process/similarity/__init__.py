"""Finding the processes of a library that are most like a given one."""
