"""Running recipes on a timetable."""
