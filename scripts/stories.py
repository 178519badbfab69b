"""The text that the built-in model learns from: short tales, drawn from a grammar of our own.

In a rule, {name} is drawn afresh each time, and {Name} is drawn once for the whole tale. So the
model has to look back: the same animal finds the same things, and the counts add up.
"""

import random
import re
import zlib
from collections.abc import Sequence

COUNTS = "none one two three four five six seven eight nine ten".split()

_RULES = {
    "animal": "fox|owl|cat|dog|bear|mouse|rabbit|otter|crow|frog|goat|robot|duck|wolf|horse|bee",
    "friend": "heron|badger|turtle|sparrow|deer|seal|lamb|moth|whale|dragon",
    "trait": "small|clever|sleepy|young|brave|quiet|hungry|kind|quick|lazy|little|curious|big",
    "colour": "red|green|blue|golden|white|black|brown|silver|yellow|grey",
    "things": "apples|stones|shells|berries|feathers|coins|seeds|leaves|books|keys|eggs|numbers",
    "thing": "boat|lamp|map|bell|kite|letter|clock|door|drum|basket|song|computer|model|story",
    "place": "river|forest|sea|hill|garden|bridge|mill|lake|city|harbour|school|house|road|tower",
    "near": "by|near|beside|behind|beyond",
    "sky": "sun|moon|wind|rain|snow|fog|sky|night|weather|water|light",
    "weather": "warm|cold|bright|dark|soft|still|wild|clear|good|heavy",
    "mood": "happy|tired|proud|glad|calm|sad|afraid|lost|ready|wrong|right|sorry",
    "when": "one day|one morning|at night|in the spring|in the winter|last year|today|at first"
    "|every evening|yesterday|in the beginning|after a while|this summer",
    "went": "walked|ran|went|hurried|came|wandered|looked",
    "go": "walk|go|run|come|sail|fly|travel",
    "do": "find|see|make|keep|build|carry|have|get|know|learn|write|use|help|tell|like|love",
    "did": "found|saw|made|kept|built|carried|had|wanted|liked|needed|loved|took",
    "we": "we|i|you|they|people",
    "will": "will|can|should|could|would|must|may|want to|like to|need to|do not|try to",
    "our": "my|our|your|their|his|her|this|that",
    "idea": "life|time|love|home|work|the world|the future|science|the answer|{our} name"
    "|the meaning of life|the best thing|{our} friend|everything|it|this|the end of the {place}",
    "likeness": "a long road to the {Place}|a {colour} {Thing} {near} the {Place}"
    "|like the {sky} over the {Place}|as {weather} as the {sky}|not far from the {Place}"
    "|a {Trait} {Animal} with a {Colour} {Thing}|very {weather} and full of {Things}"
    "|more than a {Thing}|all about {Things}",
    "hero": "the {Animal}|the {Trait} {Animal}",
    "opening": "once upon a time , there was a {Trait} {Animal} who lived {near} the {Place} ."
    "|once upon a time a {Trait} {Animal} lived {near} the {Place} ."
    "|{when} , a {Trait} {Animal} {went} to the {Place} ."
    "|the {Trait} {Animal} lived in a {Colour} house {near} the {Place} ."
    "|{idea} is {likeness} , said the {Animal} ."
    "|{we} {will} {go} to the {Place} and {do} a {Thing} , said the {Animal} ."
    "|it was a {weather} and {weather} night , and the {Animal} {went} to the {Place} ."
    "|{question} ? {answer} , said the {Animal} ."
    "|{greeting} ! i am a {Trait} {Animal} , and i live {near} the {Place} ."
    "|the {Trait} {Colour} {Animal} jumps over the {trait} {Friend} ."
    "|the {Animal} sat on the {Thing} and looked at the {sky} ."
    "|{we} think that {idea} is {likeness} ."
    "|{our} {Animal} has an old {Thing} from the {Place} ."
    "|if {we} {go} to the {Place} , {we} {will} {do} some {Things} for the {Animal} .",
    "greeting": "hello|hello world|good morning|hi there|thank you|hello , my friend",
    "question": "what is {idea}|where is the {Thing}|how are you|who are you"
    "|why is the {sky} so {weather}|can you {do} me a {Thing}|how many {Things} are there"
    "|which way is the {Place}|when will it be {weather}",
    "answer": "{we} {will} ask the {Friend}|only the {Friend} knows|let us {go} to the {Place}"
    "|yes or no , i do not know",
    "finding": "{when} {hero} found {All} {Colour} {Things} {near} the {Place} ."
    "|{hero} had {All} {Colour} {Things} in a {Thing} ."
    "|there {hero} saw {All} {Colour} {Things} under a tree .",
    "sharing": "it gave {Given} to the {Friend} and kept {Kept} ."
    "|the {Friend} took {Given} of the {Things} , so the {Animal} had {Kept} left ."
    "|{Given} fell into the {Place} , and {Kept} stayed with the {Animal} .",
    "aside": "the {sky} was {weather} , but {hero} was {mood} ."
    "|then the {Animal} and the {Friend} {went} back to the {Place} ."
    "|{hero} {did} a {Thing} because the {sky} was {weather} ."
    "|{we} {will} {do} the {Thing} , said the {Friend} ."
    "|she was {mood} , and he was {mood} too ."
    "|they were {mood} when the {sky} came out .",
    "ending": "at last the {Animal} went home with its {Colour} {Things} ."
    "|the {Animal} and the {Friend} were {mood} , and they slept {near} the {Place} ."
    "|that is why the {Animal} still lives {near} the {Place} .",
    "tale": "{opening} {finding} {sharing} {aside} {ending}|{opening} {aside} {finding} {sharing}"
    " {ending}|{opening} {finding} {sharing} {ending}",
}
RULES = {name: rule.split("|") for name, rule in _RULES.items()}

_SLOT = re.compile(r"\{(\w+)\}")


def words() -> list[str]:
    """Every word and mark of the grammar. "the" is first, so it is what equal scores choose."""
    written = _SLOT.sub("", " ".join(text for rule in RULES.values() for text in rule))
    return list(dict.fromkeys(["the", *written.split(), *COUNTS[1:]]))


def tale(draws: random.Random) -> list[str]:
    fixed: dict[str, str] = {}
    last_choice = ""

    def choose(choices: Sequence[str]) -> str:
        """The last choice sets the favourite, so that different prompts lead to different tales."""
        nonlocal last_choice
        favourite = zlib.crc32(last_choice.encode())
        ranks = [(place - favourite) % len(choices) for place in range(len(choices))]
        weights = [(2 + rank) ** -2 for rank in ranks]
        last_choice = draws.choices(choices, weights)[0]
        return last_choice

    def drawn(name: str) -> str:
        if name == "All":
            return choose(COUNTS[3:])
        if name == "Given":
            given = choose(COUNTS[1 : COUNTS.index(fixed["All"])])
            fixed["Kept"] = COUNTS[COUNTS.index(fixed["All"]) - COUNTS.index(given)]
            return given
        return _SLOT.sub(filled, choose(RULES[name.lower()]))

    def filled(slot: re.Match[str]) -> str:
        name = slot[1]
        if name.islower() or name not in fixed:
            fixed[name] = drawn(name)
        return fixed[name]

    return drawn("tale").split()
