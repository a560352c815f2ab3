"""Prints each slice of a Perfetto trace as: process/thread category name start end arguments.

A value of a counter is: process/counter = value at time.
"""

import sys
import zlib
from collections import defaultdict

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TracePacket, TrackEvent

with open(sys.argv[1], "rb") as file:
    chunks = Trace.FromString(file.read()).packet

processes, threads, events, slices = {}, {}, [], []
for chunk in chunks:
    for packet in Trace.FromString(zlib.decompress(chunk.compressed_packets)).packet:
        if packet.sequence_flags & TracePacket.SEQ_INCREMENTAL_STATE_CLEARED:
            categories, names, values = {}, {}, {}
        interned, track, event = packet.interned_data, packet.track_descriptor, packet.track_event
        categories.update((entry.iid, entry.name) for entry in interned.event_categories)
        names.update((entry.iid, entry.name) for entry in interned.event_names)
        values.update((entry.iid, entry.str.decode()) for entry in interned.debug_annotation_string_values)
        if track.HasField("process"):
            processes[track.process.pid] = threads[track.uuid] = track.process.process_name
        elif track.HasField("thread"):
            threads[track.uuid] = f"{processes[track.thread.pid]}/{track.thread.thread_name}"
        elif track.name:
            threads[track.uuid] = f"{threads[track.parent_uuid]}/{track.name}"
        elif event.type == TrackEvent.TYPE_COUNTER:
            slices.append(f"{threads[event.track_uuid]} = {event.counter_value} at {packet.timestamp}")
        elif event.type == TrackEvent.TYPE_SLICE_END:
            events.append((packet.timestamp, event.type, event.track_uuid, None, None))
        else:
            title = f"{categories[event.category_iids[0]]} {names[event.name_iid]}"
            arguments = [values[note.string_value_iid] for note in event.debug_annotations]
            events.append((packet.timestamp, event.type, event.track_uuid, title, arguments))

stacks = defaultdict(list)
for time, kind, uuid, title, arguments in sorted(events, key=lambda event: event[0]):
    if kind != TrackEvent.TYPE_SLICE_END:
        stacks[uuid].append((title, time, arguments))
    if kind != TrackEvent.TYPE_SLICE_BEGIN:
        title, start, arguments = stacks[uuid].pop()
        slices.append(f"{threads[uuid]} {title} {start} {time} {arguments}")
assert not any(stacks.values()), "a slice never ends"
print("\n".join(sorted(slices)))
