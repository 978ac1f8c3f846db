"""Whether the risks can be taken at face value, and whether cross-validation says so truly."""
