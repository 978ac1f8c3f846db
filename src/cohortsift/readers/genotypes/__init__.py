"""Genotype files, and the genotype columns of tables.

``formats.read_genotypes`` reads whole files and ``extract.extract_genotypes`` takes columns out
of a table. Both end in ``markers.genotype_block``, which names, orients and filters.
"""
