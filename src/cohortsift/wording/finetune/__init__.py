"""Fine-tuning a text model, from scored pairs or from surveys. Training needs the models extra."""
