"""Writing a user's file back with typos in it, for `raybench noise`."""
