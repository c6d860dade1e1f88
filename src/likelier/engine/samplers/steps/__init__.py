"""The samplers' compiled steps."""
