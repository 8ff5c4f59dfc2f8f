"""The sources of the relations table: WordNet's files, and the help desk's word lists."""
