"""The bundled model's networks, their pretraining on simulated scans, and fine-tuning."""
