"""Combine several studies.

The file has counts in one or two arms, means and sds, events over person-time, O−E, estimates,
or a row for each patient; or it is an export from RevMan or the Cochrane Library.
"""
