"""The command line: flags and printing, with no logic that Python callers lack."""
