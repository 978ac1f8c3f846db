"""What may be picked: the candidates, their wording, leaks, and what is expected of them."""
