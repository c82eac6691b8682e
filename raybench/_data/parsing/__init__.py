"""From a raw value, as any format gives it, to what a task needs: a text, a label, tags and so on.

`values` converts each by its role's kind. The other modules first undo the many ways in which files
hold lists, conversations, choices and entities.
"""
