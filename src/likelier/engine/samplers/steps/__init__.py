"""The samplers' compiled steps. They import little, since an edit to any import recompiles them."""
