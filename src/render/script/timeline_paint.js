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
     * Where events are narrower than a pixel, the colour is paler the less of it they cover. Neighbouring pixels that
     * look alike are painted at once.
     * @param {TimeRow} row
     * @param {number} top
     * @param {number} height
     * @param {string} [color] for all events, which then have no names
     * @param {number} [strength]
     */
    events(row, top, height, color, strength = 1) {
        let run = {left: 0, right: 0, tone: "", opacity: 0};
        const flush = () => this.fill(run.tone, run.opacity * strength, run.left, top, run.right - run.left, height);
        this.data.walk(row, this.scale, (left, right, event, cover, isAlone) => {
            const {name, tone: own} = this.data.labelOf(event), tone = color ?? own;
            const opacity = 0.4 + Math.round(6 * cover) / 10;
            if (!isAlone && left === run.right && tone === run.tone && opacity === run.opacity) {
                run.right = right;
                return;
            }
            flush();
            run = {left, right: right - left > 4 ? right - 0.7 : right, tone, opacity};
            if (color || height < 12 || right - left < 28)
                return;
            flush();
            run.right = left;
            this.write("on-event", name, Math.max(left, 0) + 3, top + height / 2 + 1, right - Math.max(left, 0) - 8);
        });
        flush();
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
        for (const [left, right] of shown.filter(([left, right]) => right - left > 60))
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
