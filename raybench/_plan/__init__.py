"""From a job to its shards, fits and predictions, each under its key. It writes nothing."""

from raybench._plan.curves import curve_key
from raybench._plan.expand import Inputs, make_plan
from raybench._plan.plan import Cell, Fit, Plan, Shard
from raybench._plan.saving import editions_in, from_json, to_json
from raybench._plan.trials import Trial, make_trial
from raybench._plan.tuning import Leg, Tuning
