"""Everything that touches Ray, for training and generation. Ray is imported when it is first used."""

NO_REPORTS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "disabled:"}
