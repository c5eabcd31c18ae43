"""Pictures of scans and results.

Every scan gets an overlay, which is SVG from a template: matplotlib would take longer to draw one than the model takes
to measure ten frames. All other plots are matplotlib's.
"""
