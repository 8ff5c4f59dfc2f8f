"""How two words relate: forms, spellings, synonyms, opposites, siblings, names and codes.

A released set of relations never changes: its table, its word lists and the rules over them.
"""
