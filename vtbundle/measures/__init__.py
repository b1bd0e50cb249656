"""Measures of a tracing: arrays in, arrays out."""
