"""A user's own noise and metric: functions that a job names, each run in a process of its own."""

from raybench._plugins.function import Plugin, PluginSpec
from raybench._plugins.metric import MetricSpec, OwnMetric
from raybench._plugins.noise import OwnNoise
