"""Reading and writing XES, the IEEE 1849 format for event logs."""
