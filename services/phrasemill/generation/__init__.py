"""The generation service: queries and paraphrases from trained models."""
