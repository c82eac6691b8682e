"""A reader for a gold such as 14:30, which a reply may give as 2:30 pm."""

import re

from raybench._reading.reader import Reader

TIME = re.compile(r"(\d\d?):(\d\d)( pm)?")


def clock_reader(gold, question):
    return ClockReader() if TIME.fullmatch(gold) else None


class ClockReader(Reader):
    def whole(self, text):
        return written(TIME.fullmatch(text))

    def opening(self, text):
        return written(TIME.match(text))

    def anywhere(self, text):
        return written(TIME.search(text))


def written(time):
    return time and f"{int(time[1]) + (12 if time[3] else 0)}:{time[2]}"
