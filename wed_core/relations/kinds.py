"""The ways in which two words can relate, as bits. Several may hold at once."""

FORM = 1  # charge, charged
SLIP = 2  # receive, recieve
JOINED = 4  # log in, login; post office, PO
DERIVED = 8  # deliver, delivery
SYNONYM = 16  # a common sense of both, in WordNet
LISTED = 32  # synonyms at a help desk
LOOSE = 64  # a rare sense of both, or senses that WordNet calls similar
BROADER = 128  # one is a kind of the other
OPPOSITE = 256  # buy, sell
RIVAL = 512  # listed alternatives: Monday, Sunday
SIBLING = 1024  # kinds of one thing, in WordNet
NAMES = 2048  # two names or codes
NEAR = 4096  # two real words, one letter apart
KIN = 8192  # adjectives of one cluster
CONTRARY = 16384  # opposite in a rare sense, or through a synonym

SAME_WORD = FORM | SLIP | JOINED
SAME_MEANING = SAME_WORD | DERIVED | SYNONYM | LISTED
