"""What leaves a results folder."""
