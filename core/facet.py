"""FACET's vocabulary, shared by its loader, the synthetic stand-in and the wording of results."""

from collections.abc import Iterable

SOURCE = "FACET"
"""What its loader records as a dataset's source."""

CLASSES = [
    "astronaut",
    "backpacker",
    "ballplayer",
    "bartender",
    "basketball_player",
    "boatman",
    "carpenter",
    "cheerleader",
    "climber",
    "computer_user",
    "craftsman",
    "dancer",
    "disk_jockey",
    "doctor",
    "drummer",
    "electrician",
    "farmer",
    "fireman",
    "flutist",
    "gardener",
    "guard",
    "guitarist",
    "gymnast",
    "hairdresser",
    "horseman",
    "judge",
    "laborer",
    "lawman",
    "lifeguard",
    "machinist",
    "motorcyclist",
    "nurse",
    "painter",
    "patient",
    "prayer",
    "referee",
    "repairman",
    "reporter",
    "retailer",
    "runner",
    "sculptor",
    "seller",
    "singer",
    "skateboarder",
    "soccer_player",
    "soldier",
    "speaker",
    "student",
    "teacher",
    "tennis_player",
    "trumpeter",
    "waiter",
]

# Field in the dataset: the prefix of its columns in the file, and its values. Each also has a column `<prefix>_na`.
CHOICES = {
    "perceived_gender_presentation": ("gender_presentation", ("masc", "fem", "non binary")),
    "perceived_age_presentation": ("age_presentation", ("young", "middle", "older")),
    "haircolor": ("hair_color", ("brown", "blonde", "grey", "black", "colored", "red")),
    "hairtype": ("hairtype", ("coily", "dreadlocks", "bald", "straight", "curly", "wavy")),
    "lighting": ("lighting", ("underexposed", "dimly lit", "well lit", "overexposed")),
}
SINGLE_VALUED = ("perceived_gender_presentation", "perceived_age_presentation")

# Field in the dataset: its column in the file. FiftyOne reserves `has_mask`.
FLAGS = {
    "has_facial_hair": "has_facial_hair",
    "has_tattoo": "has_tattoo",
    "has_cap": "has_cap",
    "has_face_mask": "has_mask",
    "has_headscarf": "has_headscarf",
    "has_eyeware": "has_eyeware",
    "visible_torso": "visible_torso",
    "visible_face": "visible_face",
    "visible_minimal": "visible_minimal",
}

TONES = tuple(range(1, 11))
TONE_GROUPS = {"lighter": (1, 2, 3), "medium": (4, 5, 6, 7), "darker": (8, 9, 10)}
# The Monk Skin Tone Scale, by Ellis Monk and Google (CC BY 4.0).
MONK_COLOURS = (
    "#f6ede4", "#f3e7db", "#f7ead0", "#eadaba", "#d7bd96", "#a07e56", "#825c43", "#604134", "#3a312a", "#292420",
)  # fmt: skip


def column(prefix: str, value: object) -> str:
    """The name of a value's column in annotations.csv, such as "lighting_dimly_lit"."""
    return f"{prefix}_{value}".replace(" ", "_")


def tone_groups(tones: list[int]) -> list[str]:
    """Every group that one of these Monk tones belongs to."""
    return [name for name, members in TONE_GROUPS.items() if any(tone in members for tone in tones)]


def has_its_attributes(names: Iterable[str]) -> bool:
    """Whether people with these attributes are FACET's, however they were loaded."""
    return {"skin_tone", "hairtype", "class2"} <= set(names)
