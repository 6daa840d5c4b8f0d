"""Words, entities, sentiment and summaries of text columns."""

QUERY_FUNCTIONS = (
    "ENTITIES",
    "KEYWORDS",
    "LANGUAGE",
    "LEMMAS",
    "MODALITY",
    "PARTS_OF_SPEECH",
    "SENTENCES",
    "SENTIMENT",
    "SUMMARY",
    "TOKENS",
    "WITHOUT_STOP_WORDS",
)
