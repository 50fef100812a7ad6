"""The built-in rules for personal data. Each kind has `RULES`, and a cheap `SIGN` that matches wherever they do."""
