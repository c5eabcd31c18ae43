"""Pages and figures that open offline.

Each scan's figures are SVG written from templates: a plotting library would take longer to draw one than the model
takes to measure ten frames. Plots that are made once for a study use matplotlib.
"""
