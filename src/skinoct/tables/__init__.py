"""Tables: those that people type, and those that skinoct writes."""
