"""RevMan 5 exports and Cochrane data packages."""
