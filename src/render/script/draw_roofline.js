// A launch under the GPU's roofline: its operations a second, against its operations for each byte from DRAM.

/** @param {number} count */
function withPrefix(count) {
    const power = Math.min(Math.max(Math.floor(Math.log10(count) / 3 + 1e-9), 0), 5);
    return `${Number((count / 1000 ** power).toPrecision(3))}${["", " k", " M", " G", " T", " P"][power]}`;
}

/**
 * @param {Roofline} roofline
 * @param {number} roof above the launch
 */
function rooflineCaption({precision, operations, dramBytes, peakOperations, seconds}, roof) {
    const traffic =
        dramBytes > 0 ? `${withPrefix(operations / dramBytes)} for each byte of DRAM` : "with no DRAM traffic";
    return `${withPrefix(operations / seconds)} ${precision} operations a second, ${traffic}: ` +
        `${percent(operations / seconds / roof)} of what ${roof < peakOperations ? "DRAM" : "the pipe"} allows.`;
}

/**
 * The powers of ten on an axis: five or so.
 * @param {number} least
 * @param {number} most
 */
function decades(least, most) {
    const step = Math.ceil((most - least) / 5);
    return Array.from({length: Math.floor((most - least) / step) + 1}, (_, at) => 10 ** (least + at * step));
}

/** @param {Roofline} roofline */
function drawRoofline(roofline) {
    const {operations, dramBytes, peakOperations, peakBytes, seconds} = roofline, {log10, floor, ceil} = Math;
    const left = 46, right = 330, top = 16, base = 112, ridge = peakOperations / peakBytes, rate = operations / seconds;
    const intensity = Math.min(operations / dramBytes, 1000 * ridge); // with no traffic, far to the right
    const x0 = floor(log10(Math.min(intensity, ridge / 10))), x1 = ceil(log10(Math.max(intensity, 3 * ridge)));
    const y0 = floor(log10(Math.min(rate, peakBytes * 10 ** x0))), y1 = log10(Math.max(rate, peakOperations));
    /** @param {number} value */
    const x = value => left + (log10(value) - x0) / (x1 - x0) * (right - left);
    /** @param {number} value */
    const y = value => base - (log10(value) - y0) / (y1 - y0) * (base - top);
    const roof = `M${left} ${y(peakBytes * 10 ** x0)}L${x(ridge)} ${y(peakOperations)}H${right}`;
    const shapes = [
        ...decades(y0, y1).flatMap(value => [svg("path", {class: "grid", d: `M${left} ${y(value)}H${right}`}),
                                       label(left - 6, y(value) + 3, withPrefix(value), "end")]),
        ...decades(x0, x1).map(value => label(x(value), base + 14, withPrefix(value))),
        svg("path", {class: "area", d: `${roof}V${base}H${left}Z`}), svg("path", {class: "stairs", d: roof}),
        label(right, top - 6, `${roofline.precision} peak: ${withPrefix(peakOperations)}/s`, "end"),
        label((left + right) / 2, base + 28, "operations for each byte of DRAM"),
        svg("circle", {class: "here", cx: x(intensity), cy: y(rate), r: 5})
    ];
    const caption = rooflineCaption(roofline, Math.min(peakOperations, intensity * peakBytes));
    return drawing("roofline", right + 20, base + 33, caption, shapes);
}
