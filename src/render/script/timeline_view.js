// A program's time: a bar of where it went, and a timeline to zoom and pan.

/**
 * What lies under the pointer.
 * @typedef {{row: TimeRow, time: number, event?: number, partner?: {row: TimeRow, event: number}}} TimeSpot
 */

const PART_NAMES = new Map([["startup", "start-up"], ["host", "host code"], ["watching", "cuwhy's watching"]]);
const TIME_KEYS = [["wheel, + −", "zoom"], ["drag, ← →", "pan"], ["double click", "fit an event"], ["0", "whole run"]];

/** @param {TimelineModel["parts"]} parts */
function drawParts(parts) {
    const whole = parts.reduce((sum, part) => sum + part.ns, 0), shown = parts.filter(part => part.ns > 0);
    const pieces = shown.map(({tone, ns}) => {
        const words = `${PART_NAMES.get(tone) ?? tone} ${percent(ns / whole)}`;
        const piece = html("span", {title: `${words}, ${timeName(ns)}`}, [ns > 0.08 * whole && words]);
        const swatch = html("i");
        piece.style.flexGrow = String(1000 * ns / whole);
        piece.style.background = swatch.style.background = `var(--${tone})`;
        return {piece, legend: html("span", "legend", [swatch, words])};
    });
    return html("figure", "parts", [
        html("div", {"aria-hidden": "true"}, pieces.map(each => each.piece)),
        html("figcaption", {}, pieces.map(each => each.legend))
    ]);
}

class TimelineView {
    /** @param {TimelineData} data */
    constructor(data) {
        this.data = data;
        this.span = data.model.whole;
        /** @type {Map<string | undefined, {card: HTMLElement, finding: ProgramCard}>} */
        this.cards = new Map();
        /** @type {TimeRow | undefined} The finding whose calls are shaded. */
        this.lit = undefined;
        /** @type {TimeSpot | undefined} */
        this.spot = undefined;
        this.frame = 0;
        this.canvas = /** @type {HTMLCanvasElement} */ (html("canvas"));
        this.map = /** @type {HTMLCanvasElement} */ (html("canvas"));
        this.window = html("div", "window");
        this.tip = html("div", {class: "tip", role: "tooltip", hidden: ""});
        this.status = html("span", {class: "faint", role: "status"});
        const name = {class: "rows", tabindex: 0, role: "application", "aria-label": "Timeline"};
        this.scroller = html("div", name, [html("div", {}, [this.canvas])]);
        this.scroller.style.setProperty("--height", `${TIME_AXIS + data.rows.length * TIME_ROW}px`);
        this.element = html("section", "timeline", [
            drawParts(data.model.parts), this.makeTools(), html("div", "map", [this.map, this.window]), this.scroller,
            this.tip
        ]);
        this.listen();
        this.fit(data.model.opening);
    }

    makeTools() {
        const keys = TIME_KEYS.map(([key, meaning]) => html("span", {}, [html("kbd", {}, [key]), ` ${meaning}`]));
        return html("div", "tools", [
            button("chip", ["Whole run"], () => this.show(this.data.model.whole)),
            button("chip", ["GPU's work"], () => this.fit(this.data.model.opening)),
            button("chip", ["Zoom in"], () => this.zoom(0.5)), button("chip", ["Zoom out"], () => this.zoom(2)),
            this.status, html("span", "keys faint", keys)
        ]);
    }

    listen() {
        const {canvas, map} = this, repaint = () => {
            this.paintMap();
            this.paint();
        };
        new ResizeObserver(repaint).observe(canvas);
        new MutationObserver(repaint).observe(document.documentElement, {attributeFilter: ["data-theme"]});
        matchMedia("print").addEventListener("change", repaint);
        this.scroller.addEventListener("scroll", () => this.point(undefined));
        this.scroller.addEventListener("keydown", event => this.onKey(event));
        canvas.addEventListener("wheel", event => this.onWheel(event), {passive: false});
        canvas.addEventListener("pointerdown", event => this.onPress(event));
        canvas.addEventListener("pointermove", event => event.buttons || this.point(event));
        canvas.addEventListener("pointerleave", event => event.pointerType === "touch" || this.point(undefined));
        canvas.addEventListener("dblclick", event => {
            const at = this.spotAt(event)?.event;
            if (at !== undefined)
                this.fit([this.data.starts[at], this.data.ends[at]]);
        });
        for (const type of /** @type {const} */ (["pointerdown", "pointermove"]))
            map.addEventListener(type, event => event.buttons === 1 && this.onMap(event));
    }

    get gutter() {
        return Math.min(170, Math.round(this.canvas.clientWidth / 3));
    }

    get length() {
        return this.span[1] - this.span[0];
    }

    get perPixel() {
        return this.length / (this.canvas.clientWidth - this.gutter);
    }

    /**
     * As nearly as the run allows.
     * @param {number[]} span
     */
    show([from, to]) {
        const whole = Math.max(this.data.model.whole[1], 1), length = Math.min(Math.max(to - from, 100), whole);
        from = Math.min(Math.max((from + to - length) / 2, 0), whole - length);
        this.span = [from, from + length];
        this.status.textContent = `${timeName(length)} from ${timeName(from, length / 100)}, of ${timeName(whole)}`;
        this.window.style.left = `min(${100 * from / whole}%, 100% - 4px)`;
        this.window.style.width = `${100 * length / whole}%`;
        this.point(undefined);
    }

    /** @param {number[]} span */
    fit([from, to]) {
        this.show([from - (to - from) / 40, to + (to - from) / 40]);
    }

    /**
     * @param {number} factor
     * @param {number} still the time that stays in its place
     */
    zoom(factor, still = this.span[0] + this.length / 2) {
        this.show(this.span.map(time => still + (time - still) * Math.max(factor, 100 / this.length)));
    }

    /** @param {number} ns */
    pan(ns) {
        this.show(this.span.map(time => time + ns));
    }

    /** @param {KeyboardEvent} event */
    onKey(event) {
        /** @type {[string[], () => void][]} */
        const actions = [
            [["+", "=", "w"], () => this.zoom(0.5)], [["-", "s"], () => this.zoom(2)],
            [["ArrowLeft", "a"], () => this.pan(-this.length / 5)],
            [["ArrowRight", "d"], () => this.pan(this.length / 5)], [["0"], () => this.show(this.data.model.whole)],
            [["Escape"], () => this.light(undefined)]
        ];
        const action = actions.find(([keys]) => keys.includes(event.key));
        if (!action || event.ctrlKey || event.altKey || event.metaKey)
            return;
        event.preventDefault();
        action[1]();
    }

    /**
     * Over the names, and when there is no more to see, the wheel scrolls as anywhere else.
     * @param {WheelEvent} event
     */
    onWheel(event) {
        const [x, y] = [event.deltaX, event.deltaY].map(delta => event.deltaMode ? 33 * delta : delta);
        const isSideways = event.shiftKey || Math.abs(x) > Math.abs(y);
        if (event.offsetX < this.gutter || (!isSideways && y > 0 && this.length >= this.data.model.whole[1]))
            return;
        event.preventDefault();
        if (isSideways)
            this.pan((x || y) * this.perPixel);
        else
            this.zoom(2 ** (y / (event.ctrlKey ? 50 : 200)), this.timeAt(event)); // a pinch comes with Ctrl
    }

    /**
     * A drag, or without a move a click.
     * @param {PointerEvent} press
     */
    onPress(press) {
        if (press.button)
            return;
        const {canvas, span, perPixel} = this, top = this.scroller.scrollTop;
        let hasMoved = false;
        canvas.setPointerCapture(press.pointerId);
        canvas.onpointermove = move => {
            const x = press.clientX - move.clientX, y = press.clientY - move.clientY;
            hasMoved = hasMoved || Math.hypot(x, y) > 3;
            this.scroller.scrollTop = top + y;
            this.show(span.map(time => time + x * perPixel));
        };
        canvas.onpointerup = canvas.onpointercancel = end => {
            canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
            if (!hasMoved && end.type === "pointerup")
                this.onClick(end);
        };
    }

    /** @param {MouseEvent} event */
    onClick(event) {
        const row = this.spotAt(event)?.row, card = this.cards.get(row?.finding)?.card;
        this.light(card && row);
        this.point(card ? undefined : event);
        card?.scrollIntoView({block: "nearest"});
        card?.focus();
    }

    /** @param {PointerEvent} event */
    onMap(event) {
        this.map.setPointerCapture(event.pointerId);
        this.pan(this.data.model.whole[1] * event.offsetX / this.map.clientWidth - this.span[0] - this.length / 2);
    }

    /** @param {MouseEvent} event */
    timeAt(event) {
        return this.span[0] + (event.clientX - this.canvas.getBoundingClientRect().left - this.gutter) * this.perPixel;
    }

    /** @param {TimeRow} row */
    topOf(row) {
        return TIME_AXIS + this.data.rows.indexOf(row) * TIME_ROW - this.scroller.scrollTop;
    }

    /**
     * @param {MouseEvent} pointer
     * @returns {TimeSpot | undefined}
     */
    spotAt(pointer) {
        const y = pointer.offsetY - TIME_AXIS, time = this.timeAt(pointer);
        const row = this.data.rows[Math.floor((y + this.scroller.scrollTop) / TIME_ROW)];
        if (y < 0 || !row)
            return undefined;
        const event = time < this.span[0] ? undefined : this.data.eventNear(row, time, 3 * this.perPixel);
        return {row, time, event, partner: event === undefined ? undefined : this.data.partnerOf(row, event)};
    }

    /**
     * The first is the heading.
     * @param {TimeSpot} spot
     */
    tipLines({row, time, event, partner}) {
        const {starts, ends, amounts} = this.data, finding = this.cards.get(row.finding)?.finding;
        if (finding)
            return [finding.label, finding.message, finding.where, "Click for its card"];
        if (event === undefined) {
            const gap = time >= this.span[0] && row.process.gaps.find(([from, to]) => from <= time && time < to);
            return gap ? ["not kept", `The events of these ${timeName(gap[1] - gap[0])} were dropped.`] : [];
        }
        const {name, detail, place, unit} = this.data.labelOf(event), ns = ends[event] - starts[event];
        const amount = amounts[event], rate = row.isWork && ns ? `, ${(amount / ns).toFixed(2)} GB/s` : "";
        const lag = partner ? (starts[event] - starts[partner.event]) * (row.isWork ? 1 : -1) : 0;
        return [
            name, detail, `${timeName(ns)}, from ${timeName(starts[event], Math.min(ns, this.length) / 10)}`,
            amount > 0 && (unit === "bytes" ? bytesName(amount) + rate : counted(amount, "thread")),
            lag > 0 && `starts on the GPU ${timeName(lag)} after the call`, place
        ];
    }

    /** @param {MouseEvent | undefined} pointer */
    point(pointer) {
        this.spot = pointer && this.spotAt(pointer);
        const lines = (this.spot ? this.tipLines(this.spot) : []).filter(line => line), {tip} = this;
        tip.hidden = !lines.length;
        tip.replaceChildren(...lines.map((line, at) => html("div", at ? "" : "strong", [line])));
        this.canvas.style.cursor = this.spot?.row.finding === undefined ? "" : "pointer";
        if (pointer) {
            const {clientX: x, clientY: y} = pointer, {clientWidth, clientHeight} = document.documentElement;
            tip.style.left = `${Math.max(Math.min(x + 12, clientWidth - tip.offsetWidth - 4), 0)}px`;
            tip.style.top = `${y + 16 + tip.offsetHeight < clientHeight ? y + 16 : y - 8 - tip.offsetHeight}px`;
        }
        this.frame = this.frame || requestAnimationFrame(() => this.paint());
    }

    /** @param {TimeRow | undefined} row */
    light(row) {
        this.lit = row;
        this.point(undefined);
    }

    /**
     * Shows a few of a finding's calls, from the middle of those in the stretch that has the middle one.
     * @param {TimeRow} row
     */
    goTo(row) {
        const {starts, ends} = this.data, middle = (row.first + row.last - 1) >>> 1, {gaps} = row.process;
        const floor = Math.max(0, ...gaps.map(gap => gap[1]).filter(end => end <= ends[middle]));
        const ceiling = Math.min(...gaps.map(gap => gap[0]).filter(start => start >= starts[middle]));
        const from = Math.min(Math.max(starts[Math.max(middle - 2, row.first)], floor), starts[middle]);
        const to = Math.max(Math.min(ends[Math.min(middle + 2, row.last - 1)], ceiling), ends[middle]);
        this.show([from - (to - from) / 8, to + (to - from) / 8]);
        this.light(row);
        this.scroller.scrollTop += this.topOf(row) - TIME_AXIS - TIME_ROW;
        this.scroller.scrollIntoView({block: "nearest"});
        this.scroller.focus();
    }

    /**
     * @param {ProgramCard} finding
     * @param {HTMLElement} details
     */
    makeCard(finding, details) {
        const row = this.data.rows.find(row => row.finding === finding.key);
        const heading = html("p", "strong", [html("span", finding.tone, [`${finding.label}: `]), finding.message]);
        const card = html("article", {class: `card program-card ${finding.tone}-card`, tabindex: -1},
            [heading, details, row && button("chip", ["Show on the timeline"], () => this.goTo(row))]);
        this.cards.set(finding.key, {card, finding});
        return card;
    }

    /** @param {TimeRow} row */
    toneOf(row) {
        return this.cards.get(row.finding)?.finding.tone;
    }

    paintMap() {
        const {rows, model} = this.data, painter = new TimePainter(this.map, this.data, model.whole, 0);
        for (const process of model.processes)
            painter.gaps(process, 0, painter.height);
        for (const row of rows)
            if (row.isCalls || row.isWork)
                painter.events(row, row.isWork ? 11 : 2, 8);
    }

    paint() {
        cancelAnimationFrame(this.frame);
        this.frame = 0;
        const painter = new TimePainter(this.canvas, this.data, this.span, this.gutter), ticks = painter.ticks();
        const {gutter, height, scale: {width}} = painter, first = Math.floor(this.scroller.scrollTop / TIME_ROW);
        const rows = this.data.rows.slice(first, first + Math.ceil(height / TIME_ROW));
        const placed = rows.map(row => ({row, top: this.topOf(row)}));
        for (const {x} of ticks)
            painter.fill("rule", 0.6, x, 0, 1, height);
        for (const process of new Set(rows.map(row => row.process))) {
            const own = placed.filter(({row}) => row.process === process);
            if (own[0].row.count === 0)
                painter.fill("panel", 1, 0, own[0].top, width, TIME_ROW);
            painter.gaps(process, own[0].top, own.length * TIME_ROW);
            if (this.lit?.process === process)
                painter.events(this.lit, own[0].top, own.length * TIME_ROW, this.toneOf(this.lit), 0.16);
        }
        for (const {row, top} of placed) {
            const tone = this.toneOf(row), margin = tone ? 6 : 2;
            painter.events(row, top + margin, TIME_ROW - 2 * margin, tone);
        }
        this.paintSpot(painter);
        for (const {row, top} of placed) {
            painter.fill(row === this.lit ? "lit" : row.count ? "paper" : "panel", 1, -gutter, top, gutter, TIME_ROW);
            painter.write(this.toneOf(row) ?? (row.count ? "faint" : "ink"), row.name, (row.count ? 12 : 4) - gutter,
                top + TIME_ROW / 2 + 1, row.count ? gutter - 16 : gutter + width - 8);
        }
        painter.fill("paper", 1, -gutter, 0, gutter + width, TIME_AXIS);
        for (const {x, name} of ticks) {
            painter.fill("other", 1, x, 4, 1, TIME_AXIS - 4);
            painter.write("faint", name, x + 4, TIME_AXIS / 2 + 1, 104);
        }
    }

    /**
     * Outlines the event under the pointer, and joins a call to its work.
     * @param {TimePainter} painter
     */
    paintSpot(painter) {
        const {spot, data: {starts}} = this;
        if (spot?.event === undefined || spot.row.finding !== undefined)
            return;
        const top = this.topOf(spot.row), {partner} = spot, half = TIME_ROW / 2;
        painter.outline(spot.event, top);
        if (!partner)
            return;
        const other = this.topOf(partner.row);
        painter.outline(partner.event, other);
        painter.line(painter.x(starts[spot.event]), top + half, painter.x(starts[partner.event]), other + half);
    }
}
