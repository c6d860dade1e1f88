"""List the analyses in a RevMan or Cochrane export."""

COMMAND = "analyses"
