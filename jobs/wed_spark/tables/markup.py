"""HTML to the words that a reader sees. It needs no Spark."""

from selectolax.lexbor import LexborHTMLParser

_UNSEEN = ["script", "style", "template", "noscript", "iframe"]
_BLOCKS = (
    "address article aside blockquote br button caption center dd details div dl dt fieldset "
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr img legend li main nav ol option "
    "p pre section select summary table td textarea th tr ul"
).split()
_WRAPPERS = "a|b|blockquote|body|code|div|em|h[1-6]|html|i|li|ol|p|pre|span|strong|table|td|ul"

# A text that opens with a tag and closes one, or that closes a paragraph. "How do I centre a
# <div>?" is neither. Java and Python read it alike, and search for it in linear time.
LOOKS_LIKE_HTML = (
    rf"(?is)^\s*<(?:!doctype|{_WRAPPERS})[\s>].*</(?:{_WRAPPERS})>|</p>\s*(?:<|$)|<br\s?/?>\s*<"
)


def html_to_text(markup: str) -> str:
    """Drop the tags, scripts and styles, and decode the entities. Only blocks separate words."""
    if "<" in markup or "&" in markup:
        page = LexborHTMLParser(markup)
        page.strip_tags(_UNSEEN, recursive=True)
        for block in page.css(",".join(_BLOCKS)):
            block.insert_before(" ")
            block.insert_after(" ")
        markup = page.body.text() if page.body else ""
    return " ".join(markup.split())
