"""Patterns of personal data in short text. They use only syntax that Python, RE2 and Rust's regex share."""

PATTERNS: dict[str, str] = {}
