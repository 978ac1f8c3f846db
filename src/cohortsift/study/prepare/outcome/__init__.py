"""What is to be predicted: the kind of outcome, its cases and its times."""
