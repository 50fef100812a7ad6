"""The synthesis service: paraphrases written by an LLM."""
