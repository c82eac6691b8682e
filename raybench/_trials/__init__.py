"""The work of one shard or one trial, for any kind of system. It needs no Ray."""
