"""Reports. Each is a list of sections, which `builder.page` turns into HTML."""
