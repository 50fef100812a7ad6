"""Text tools that several services use: normalising, n-grams, fingerprints, embeddings and finding personal data."""
