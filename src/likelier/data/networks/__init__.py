"""Tables of studies that compare many treatments, in any of the layouts that the field uses."""
