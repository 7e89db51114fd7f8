// Paints the timeline on a canvas.

/** @typedef {{from: number, perPixel: number, width: number}} Scale */

const TIME_ROW = 20, TIME_AXIS = 20;

class TimePainter {
    /**
     * Clears the canvas, and takes its size and colours from the page.
     * @param {HTMLCanvasElement} canvas
     * @param {TimelineData} data
     * @param {number[]} span
     * @param {number} gutter the room on the left for the rows' names
     */
    constructor(canvas, data, [from, to], gutter) {
        const ratio = devicePixelRatio, width = Math.max(canvas.clientWidth - gutter, 1);
        this.data = data;
        this.gutter = gutter;
        this.height = canvas.clientHeight;
        this.scale = {from, perPixel: (to - from) / width, width};
        this.style = getComputedStyle(canvas);
        /** @type {Map<string, string>} */
        this.colors = new Map();
        canvas.width = Math.round(canvas.clientWidth * ratio);
        canvas.height = Math.round(this.height * ratio);
        this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
        this.pen.setTransform(ratio, 0, 0, ratio, gutter * ratio, 0);
        this.pen.font = "11.5px system-ui, sans-serif";
        this.pen.textBaseline = "middle";
    }

    /** @param {string} name of a variable of the style sheet */
    color(name) {
        if (!this.colors.has(name))
            this.colors.set(name, this.style.getPropertyValue(`--${name}`));
        return this.colors.get(name) ?? "";
    }

    /** @param {number} time */
    x(time) {
        return Math.min(Math.max((time - this.scale.from) / this.scale.perPixel, -1e4), this.scale.width + 1e4);
    }

    /**
     * @param {string} color
     * @param {number} opacity
     * @param {[number, number, number, number]} box
     */
    fill(color, opacity, ...box) {
        this.pen.fillStyle = this.color(color);
        this.pen.globalAlpha = opacity;
        this.pen.fillRect(...box);
        this.pen.globalAlpha = 1;
    }

    /**
     * Cut short to fit.
     * @param {string} color
     * @param {string} words
     * @param {number} x
     * @param {number} y
     * @param {number} room
     */
    write(color, words, x, y, room) {
        const width = this.pen.measureText(words).width, fitting = Math.floor(words.length * room / width) - 2;
        this.pen.fillStyle = this.color(color);
        if (width <= room || fitting > 1)
            this.pen.fillText(width <= room ? words : `${words.slice(0, fitting)}…`, x, y, room);
    }

    /**
     * Where events are narrower than a pixel, a pale column shows that there are some, and it is filled as far as each
     * tone fills its time. A lone column is not pale, and neighbours that look alike are painted at once.
     * @param {TimeRow} row
     * @param {number} top
     * @param {number} height
     * @param {string} [color] for all events, which then have no names
     * @param {number} [opacity]
     */
    events(row, top, height, color, opacity = 1) {
        const {data, scale} = this;
        let run = {left: -2, right: -2, main: 0, heights: [0], isApart: true};
        const flush = (/** @type {boolean} */ endsApart) => {
            const {left, right, main, heights} = run, isLone = run.isApart && endsApart && right - left === 1;
            let bottom = top + height;
            this.fill(color ?? data.tones[main], (isLone ? 1 : 0.35) * opacity, left, top, right - left, height);
            for (const [tone, part] of heights.entries())
                if (part)
                    this.fill(color ?? data.tones[tone], opacity, left, bottom -= part, right - left, part);
        };
        /** @type {(left: number, right: number, event: number) => void} */
        const onEvent = (left, right, event) => {
            const {name, tone} = data.labelOf(event), width = right - left;
            this.fill(color ?? tone, opacity, left, top, width > 4 ? width - 0.7 : width, height);
            if (!color && height > 12 && width > 28)
                this.write("on-event", name, left + 4, top + height / 2 + 1, width - 8);
        };
        data.walk(row, scale, onEvent, (pixel, times) => {
            const full = Math.max(scale.perPixel, times.reduce((sum, ns) => sum + ns));
            const heights = times.map(ns => Math.floor(height * ns / full + 0.3));
            const main = times.indexOf(Math.max(...times)), isApart = pixel > run.right;
            if (pixel !== run.right || main !== run.main || heights.some((part, tone) => part !== run.heights[tone])) {
                flush(isApart);
                run = {left: pixel, right: pixel, main, heights, isApart};
            }
            run.right++;
        });
        flush(true);
    }

    /**
     * Hatches the stretches that were not kept.
     * @param {TimelineProcess} process
     * @param {number} top
     * @param {number} height
     */
    gaps(process, top, height) {
        const {pen, scale} = this, area = new Path2D();
        const shown = process.gaps.map(([from, to]) => [Math.max(this.x(from), 0), Math.min(this.x(to), scale.width)])
                          .filter(([left, right]) => left < right);
        if (!shown.length)
            return;
        for (const [left, right] of shown)
            area.rect(left, top, right - left, height);
        pen.save();
        pen.clip(area);
        pen.beginPath();
        for (let x = -height; x < scale.width; x += 8) {
            pen.moveTo(x, top + height);
            pen.lineTo(x + height, top);
        }
        pen.strokeStyle = this.color("rule");
        pen.stroke();
        pen.restore();
        for (const [left, right] of shown.filter(([left, right]) => right - left > 60 && height >= 2 * TIME_ROW))
            this.write("faint", "not kept", (left + right) / 2 - 22, top + TIME_ROW / 2 + 1, 50);
    }

    // The round times in sight, each with its place.
    ticks() {
        const {from, perPixel, width} = this.scale, least = Math.max(110 * perPixel, 1);
        const power = 10 ** Math.floor(Math.log10(least));
        const step = power * ([1, 2, 5].find(factor => factor * power >= least) ?? 10);
        const times = Array.from({length: Math.ceil(width / 100)}, (_, i) => (Math.ceil(from / step) + i) * step);
        return times.map(time => ({x: Math.round(this.x(time)), name: time > 0 ? timeName(time, step) : "0"}));
    }

    /**
     * @param {number} x1
     * @param {number} y1
     * @param {number} x2
     * @param {number} y2
     */
    line(x1, y1, x2, y2) {
        this.pen.beginPath();
        this.pen.moveTo(x1, y1);
        this.pen.lineTo(x2, y2);
        this.pen.strokeStyle = this.color("ink");
        this.pen.stroke();
    }

    /**
     * @param {number} event
     * @param {number} top of its row
     */
    outline(event, top) {
        const left = this.x(this.data.starts[event]), right = this.x(this.data.ends[event]);
        this.pen.strokeStyle = this.color("ink");
        this.pen.strokeRect(left - 0.5, top + 1.5, Math.max(right - left, 1) + 1, TIME_ROW - 3);
    }
}
