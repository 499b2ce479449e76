"""Models of the devices that hold a conductance."""
