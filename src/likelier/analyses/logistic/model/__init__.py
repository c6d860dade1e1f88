"""The model: its rows, columns, likelihood and priors."""
