"""Reading scanner exports and the labels that people draw on them."""
