"""Formats numbers and percentages for reports and the terminal."""


def show(value: float, is_share: bool = False) -> str:
    """A share as a percentage, and any other number with three significant digits or as a whole one."""
    if is_share:
        return f"{value:.1%}"
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}" if abs(value) >= 0.001 else f"{value:.4f}"
