// A timeline laid out for drawing, which the page and the Chrome trace share.
#pragma once

#include "timeline/timeline.h"

// What the events that differ only in time and size share.
typedef struct EventLabel {
    const char *tone; // the name of a TimePart, or "range"
    const char *name;
    const char *detail; // or NULL
    const char *place;  // the host's line or function, for work too; or NULL
    const char *unit;   // of event_amount
} EventLabel;

// The events of a level do not overlap, and each lies inside one of the level before. Only ranges have several levels.
typedef struct Track {
    const char *name;
    bool is_overflow; // it has what overlaps the track before, of the same name
    bool is_work, is_calls;
    const ProgramFinding *finding; // whose calls these are, or NULL
    LIST(IndexList) levels;
} Track;

typedef struct TrackGroup {
    const TimelineProcess *process;
    const char *name;
    LIST(Track) tracks;     // findings, threads and streams
    const uint32_t *labels; // by event
    LIST(TimeSpan) gaps;    // whose events were not kept
} TrackGroup;

typedef struct TrackLayout {
    LIST(TrackGroup) groups; // by process
    LIST(EventLabel) labels;
    TimeSpan span; // a range may outlast the timeline's own
} TrackLayout;

TrackLayout tracks_lay_out(Arena *arena, const Timeline *timeline);

// Its line, or else its function, or NULL.
const char *host_place_name(Arena *arena, const HostPlace *where);

// Its bytes or threads, or 0.
uint64_t event_amount(const Event *event);

// The call that an event is or comes from, if both that and its work were kept. Otherwise NO_EVENT.
uint32_t event_cause(const TimelineProcess *process, uint32_t index);
