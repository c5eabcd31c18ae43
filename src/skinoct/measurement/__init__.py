"""From boundaries and pixels to numbers. docs/measurements.md and docs/texture.md define each one."""
