"""Pages and figures that open offline. Figures are SVG written from templates: a plotting library would take longer
to draw one than the model takes to measure ten frames."""
