// A kernel's limit: each unit's use against its peak, and the SMs and waves that the grid fills.

/**
 * A box, filled from the left.
 * @param {{x: number, y: number, width: number, height: number}} box
 * @param {number} part
 */
function gauge(box, part) {
    return [svg("rect", {...box, class: "unit"}), svg("rect", {...box, class: "part", width: box.width * part})];
}

/** @param {Uses} uses */
function drawUnits({gpu, basis, units}) {
    const most = 7, left = 168, width = 260, row = 17;
    const shown = [...units].sort((a, b) => b.use - a.use).slice(0, most);
    const rows = shown.map(({name, use}, at) => svg("g", {class: at ? "use" : "use busiest"}, [
        label(left - 8, at * row + 11, name.replace(/^the /, ""), "end"),
        ...gauge({x: left, y: at * row + 1, width, height: row - 5}, use),
        label(left + width + 6, at * row + 11, percent(use), "start")
    ]));
    const caption = `The busiest units, against their peaks on all of the ${gpu} (${basis}).`;
    return drawing("units", left + width + 44, shown.length * row, caption, rows);
}

/** @param {Uses} uses */
function fillingCaption({sms, busySms, waves}) {
    const last = waves - Math.ceil(waves) + 1, part = last < 0.001 ? "under 0.1%" : percent(last);
    const filled =
        waves <= 1 ? `fill ${part} of one wave` : `run in ${Math.ceil(waves)} waves, and fill ${part} of the last`;
    return `The blocks with work reach ${busySms} of ${sms} SMs. They ${filled} (modelled). ` +
        "A wave is as many blocks as the GPU holds at once.";
}

/** @param {Uses} uses */
function drawFilling(uses) {
    const left = 44, side = 13, across = 28, width = across * side - 3, mostWaves = 12, gap = 3;
    const sms = Array.from({length: uses.sms}, (_, at) => {
        const x = left + at % across * side, y = 1 + Math.floor(at / across) * side;
        return svg(
            "rect", {class: `sm ${at < uses.busySms ? "part" : "unit"}`, x, y, width: side - 3, height: side - 3});
    });
    const top = Math.ceil(uses.sms / across) * side + 10, all = Math.ceil(uses.waves), count = Math.min(all, mostWaves);
    const step = (width + gap) / count;
    const waves = Array.from({length: count}, (_, at) => {
        const box = {x: left + at * step, y: top, width: step - gap, height: side};
        if (count < all && at === count - 2)
            return label(box.x + box.width / 2, top + 8, "…");
        return svg("g", {class: "wave"}, gauge(box, at === count - 1 ? uses.waves - all + 1 : 1));
    });
    const shapes = [label(left - 8, 10, "SMs", "end"), ...sms, label(left - 8, top + 11, "waves", "end"), ...waves];
    return drawing("filling", left + width + 1, top + side + 2, fillingCaption(uses), shapes);
}

/** @param {Uses} uses */
function drawUses(uses) {
    return html("div", "limit",
        [drawUnits(uses), uses.waves > 0 && drawFilling(uses), uses.roofline && drawRoofline(uses.roofline)]);
}
