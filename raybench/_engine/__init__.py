"""All the code that uses Ray: starting it, the preflight, writing shards, and the sweep."""

import os

# Ray reads these as it is imported. Even with statistics off, Ray sends one report, so
# its address is set to an invalid one.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_USAGE_STATS_REPORT_URL"] = "off"
