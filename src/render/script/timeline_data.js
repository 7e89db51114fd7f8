// The events that page_timeline.c packs, as typed arrays, and the searches in them. Times are in nanoseconds.

/**
 * The events of a row are in order and do not overlap. They lie from `first` to before `last` in the arrays.
 * @typedef {PackedRow & {first: number, last: number, process: TimelineProcess}} TimeRow
 */

const EVENT_BLOCK = 64; // the time of so many events is added up beforehand, by tone

/**
 * The first index from `low` whose value is over `bound`, or `high`.
 * @param {Float64Array} values
 * @param {number} bound
 * @param {number} low
 * @param {number} high
 */
function firstOver(values, bound, low, high) {
    while (low < high) {
        const middle = (low + high) >>> 1;
        if (values[middle] > bound)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/**
 * Gives a function that reads the next numbers.
 * @param {Uint8Array} bytes
 */
function numberReader(bytes) {
    let next = 0;
    return (/** @type {number} */ count) => {
        const numbers = new Float64Array(count);
        let at = next;
        for (let i = 0; i < count; i++) {
            let number = 0, weight = 1;
            for (; bytes[at] > 127; weight *= 128)
                number += (bytes[at++] - 128) * weight;
            numbers[i] = number + bytes[at++] * weight;
        }
        next = at;
        return numbers;
    };
}

class TimelineData {
    /**
     * @param {TimelineModel} model
     * @param {Uint8Array} bytes
     */
    constructor(model, bytes) {
        let count = 0;
        this.model = model;
        /** @type {TimeRow[]} Each process starts with an empty one for its name. */
        this.rows = model.processes.flatMap(process => {
            const heading = {name: `${process.name} (process ${process.id})`, count: 0, isWork: false};
            return [heading, ...process.rows].map(row => ({...row, process, first: count, last: count += row.count}));
        });
        const read = numberReader(bytes);
        this.starts = read(count);
        this.ends = read(count);
        this.labels = new Uint32Array(read(count));
        this.amounts = read(count);
        this.causes = read(count); // equal for a call and its work, or 0
        this.tones = [...new Set(model.labels.map(label => label.tone))];
        this.toneNumbers = Uint8Array.from(model.labels, label => this.tones.indexOf(label.tone));
        this.blocks = new Float64Array(Math.ceil(count / EVENT_BLOCK) * this.tones.length);
        for (const row of this.rows)
            this.addUpSteps(row);
    }

    /** @param {TimeRow} row */
    addUpSteps({first, last}) {
        const {starts, ends, causes, labels, tones, toneNumbers, blocks} = this;
        for (let i = first, reached = 0, cause = 0; i < last; i++) {
            blocks[Math.floor(i / EVENT_BLOCK) * tones.length + toneNumbers[labels[i]]] += ends[i];
            starts[i] += reached;
            reached = ends[i] += starts[i];
            if (causes[i])
                cause = causes[i] = (cause + causes[i] - 1) >>> 0;
        }
    }

    /** @param {number} event */
    labelOf(event) {
        return this.model.labels[this.labels[event]];
    }

    /**
     * The row's event that is nearest to a time, if it is within `reach`.
     * @param {TimeRow} row
     * @param {number} time
     * @param {number} reach
     */
    eventNear(row, time, reach) {
        const next = firstOver(this.ends, time, row.first, row.last);
        const ahead = next < row.last ? this.starts[next] - time : Infinity;
        const behind = next > row.first ? time - this.ends[next - 1] : Infinity;
        return Math.min(ahead, behind) > reach ? undefined : ahead <= behind ? next : next - 1;
    }

    /**
     * The call of some work, or the first work of a call.
     * @param {TimeRow} row
     * @param {number} event
     */
    partnerOf(row, event) {
        const cause = this.causes[event];
        for (const other of cause ? this.rows : []) {
            if (other.process !== row.process || other.isWork === row.isWork || other.finding !== undefined)
                continue;
            const at = this.causes.subarray(other.first, other.last).indexOf(cause);
            if (at >= 0)
                return {row: other, event: other.first + at};
        }
        return undefined;
    }

    /**
     * The time of some events, by tone.
     * @param {number} first
     * @param {number} last
     */
    timeByTone(first, last) {
        const {starts, ends, labels, toneNumbers, blocks} = this, sums = this.tones.map(() => 0);
        for (let at = first; at < last; at++) {
            if (at % EVENT_BLOCK || at + EVENT_BLOCK > last) {
                sums[toneNumbers[labels[at]]] += ends[at] - starts[at] || 1;
                continue;
            }
            for (let tone = 0; tone < sums.length; tone++)
                sums[tone] += blocks[at / EVENT_BLOCK * sums.length + tone];
            at += EVENT_BLOCK - 1;
        }
        return sums;
    }

    /**
     * Tells what a row looks like, in steps that are bounded by the pixels, however many events there are. An event
     * wider than a pixel comes alone. Narrower ones come a pixel at a time.
     * @param {TimeRow} row
     * @param {Scale} scale
     * @param {(left: number, right: number, event: number) => void} onEvent
     * @param {(pixel: number, timeByTone: number[]) => void} onPixel
     */
    walk({first, last}, {from, perPixel, width}, onEvent, onPixel) {
        const {starts, ends} = this;
        for (let at = firstOver(ends, from - 1, first, last); at < last;) {
            const left = (starts[at] - from) / perPixel, right = (ends[at] - from) / perPixel;
            if (left >= width)
                return;
            if (right - left > 1) {
                onEvent(Math.max(left, -2), Math.min(right, width + 2), at++);
                continue;
            }
            const pixel = Math.floor(left);
            let next = firstOver(starts, from + (pixel + 1) * perPixel, at + 1, last);
            if (next > at + 1 && ends[next - 1] - starts[next - 1] > perPixel)
                next--;
            onPixel(pixel, this.timeByTone(at, next));
            at = next;
        }
    }
}

/**
 * @param {number} ns
 * @param {number} step the least difference that must show; three digits without it
 */
function timeName(ns, step = ns / 100) {
    const power = Math.min(Math.floor(Math.log10(Math.max(ns, step, 1)) / 3), 3), unit = 1000 ** power;
    const decimals = Math.min(Math.max(Math.ceil(Math.log10(unit / step) - 1e-9), 0), 3 * power);
    return `${(ns / unit).toFixed(decimals)} ${["ns", "us", "ms", "s"][power]}`;
}

/** @param {number} bytes */
function bytesName(bytes) {
    const power = Math.min(Math.floor(Math.log2(bytes) / 10), 3);
    return power ? `${(bytes / 1024 ** power).toFixed(1)} ${["KiB", "MiB", "GiB"][power - 1]}` : counted(bytes, "byte");
}
