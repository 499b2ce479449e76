"""One TOML file per preset, with its sources."""
