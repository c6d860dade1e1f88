"""Systematic reviews as RevMan and the Cochrane Library give them out."""
