"""From a cell to what a task needs of it: a label, a number, tags, a choice or an answer."""
