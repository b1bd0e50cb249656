"""Reading scans, and reading and writing tracings: one module for each format."""
