"""Optical vector-matrix multipliers."""
