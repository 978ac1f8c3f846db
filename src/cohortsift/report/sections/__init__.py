"""The sections of the page, and the parts that they are made of."""
