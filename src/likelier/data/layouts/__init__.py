"""From a Table to studies, in each of the field's layouts."""
