"""The two executors of trials: this process, and Ray. No other package uses Ray."""

import os

# Ray reads these as it is imported. Even with statistics off, Ray sends one report, so
# its address is set to an invalid one.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_USAGE_STATS_REPORT_URL"] = "off"
