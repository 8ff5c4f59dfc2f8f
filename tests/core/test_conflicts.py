import pytest
from hypothesis import given
from hypothesis import strategies as st

from wed_core.conflicts.screen import KINDS

CASES = {
    "number": [
        ("iPhone 6", "iPhone 7"),
        ("Is the iPhone six waterproof?", "Is the iPhone 7 waterproof?"),
        ("Who won World War I?", "Who won World War II?"),
        ("How do I save 5 million dollars?", "How do I save 5 billion dollars?"),
        ("Who was the first president?", "Who was the second president?"),
        ("Is the Galaxy S7 good?", "Is the Galaxy S8 good?"),
        ("Should I install Spark 3.5.1?", "Should I install Spark 3.5.2?"),
        ("Is twenty five too old to start?", "Is twenty too old to start?"),
        ("Is Python 3.10 still supported?", "Is Python 3.1 still supported?"),
    ],
    "negation": [
        ("should I learn Java", "should I not learn Java"),
        ("Why do I like jazz?", "Why don't I like jazz?"),
        ("Why do cats eat grass?", "Why do cats never eat grass?"),
        ("Can I bake bread with yeast?", "Can I bake bread without yeast?"),
        ("Is it legal to park here?", "Is it illegal to park here?"),
        ("Why do people like jazz?", "Why do people dislike jazz?"),
        ("Is this spider harmful?", "Is this spider harmless?"),
        ("Why does Mars have water?", "Why does Mars have no water?"),
        ("Why does everybody trust banks?", "Why does nobody trust banks?"),
        ("Why did the plan work?", "Why did the plan not work?"),
    ],
    "direction": [
        ("PDF to Word", "Word to PDF"),
        ("How do I convert a PDF file to Word?", "How do I convert a Word file into PDF?"),
        ("Is Java faster than Python?", "Is Python faster than Java?"),
        ("Why do dogs chase cats?", "Why do cats chase dogs?"),
        ("Why do dogs hate cats?", "Why do cats dislike dogs?"),
        ("Flights from New York to Los Angeles", "Flights from Los Angeles to New York"),
        ("Trains from London to Paris", "Trains to London from Paris"),
        ("Does he love me?", "Do I love him?"),
        ("Can I replace butter with oil?", "Can I replace oil with butter?"),
        ("How do I convert 10 miles to km?", "How do I convert 10 km to miles?"),
        ("Did Google buy YouTube?", "Did YouTube buy Google?"),
        ("Is C++ faster than C#?", "Is C# faster than C++?"),
    ],
    None: [
        ("Is the iPhone 6 waterproof?", "Is the iPhone six waterproof?"),
        ("How do I earn 1,000 dollars?", "How do I earn 1000 dollars?"),
        ("How do I earn 1k dollars?", "How do I earn one thousand dollars?"),
        ("Is twenty-five too old?", "Is 25 too old?"),
        ("Is two hundred and five a prime?", "Is 205 a prime?"),
        ("Is 3.50 a good GPA?", "Is 3.5 a good GPA?"),
        ("Who was the 2nd president?", "Who was the second president?"),
        ("Who won World War II?", "Who won World War 2?"),
        ("How can one learn Java?", "How can I learn Java in 2020?"),
        ("Is the iPhone waterproof?", "Is the iPhone 7 waterproof?"),
        ("Why can't I sleep?", "Why can I not sleep?"),
        ("Why can't I sleep?", "Why am I unable to sleep?"),
        ("Is time travel impossible?", "Is time travel not possible?"),
        ("Should I learn Java?", "Should I learn Java or not?"),
        ("Why is my phone not working?", "Why is my phone broken?"),
        ("How do I display a video?", "How do I play a video?"),
        (
            "What is the difference between Java and Python?",
            "What is the difference between Python and Java?",
        ),
        ("Tea or coffee?", "Coffee or tea?"),
        ("Java vs Python", "Python vs Java"),
        ("Compare red, green and blue", "Compare blue, green and red"),
        ("Trains from London to Paris", "Trains to Paris from London"),
        ("Why did Google buy YouTube?", "Why was YouTube bought by Google?"),
        ("In India, what is the best phone?", "What is the best phone in India?"),
        ("What happened in 1914?", "Is 42 a lucky number for a wedding day?"),
    ],
}


@pytest.mark.parametrize(
    ("kind", "a", "b"), [(k, *pair) for k, pairs in CASES.items() for pair in pairs]
)
def test_pair_has_this_conflict_in_either_order(model, kind, a, b):
    verdicts = model.judge([a, b], [b, a])
    assert [(None, *KINDS)[code] for code in verdicts.conflict] == [kind, kind]
    assert not (kind and verdicts.duplicate(0).any())


def test_a_conflict_leaves_the_score_and_can_be_switched_off(model):
    pair = ["PDF to Word"], ["Word to PDF"]
    on, off = model.judge(*pair), model.overruled(conflicts="number").judge(*pair)
    assert on.score[0] == off.score[0]
    assert off.duplicate(0.5)[0] and not on.duplicate(0.5)[0]


tricky = st.lists(
    st.sampled_from(
        [
            *"not no or one hundred and - k 0 5 ٣ 2.5 war i to from cat unfair fair".split(),
            "9" * 5000,
        ]
    ),
    min_size=1,
    max_size=9,
).map(" ".join)


@given(tricky, tricky)
def test_conflicts_are_symmetric_and_no_text_conflicts_with_itself(model, a, b):
    codes = model.overruled(0).judge([a, b, a], [b, a, a]).conflict
    assert codes[0] == codes[1]
    assert codes[2] == 0
