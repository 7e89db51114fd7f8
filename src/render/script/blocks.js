// Draws the blocks of page_model.c.

/**
 * What a block may ask of the page around it.
 * @typedef {{files: Model["files"], goTo?: (row: BarRow) => void, timeline?: TimelineView}} Surroundings
 */

/**
 * @param {string} tag
 * @param {Cell} cell
 * @param {boolean} isNumeric
 */
function makeCell(tag, cell, isNumeric) {
    const element = html(tag, `${cell.tone}${isNumeric ? " numeric" : ""}${cell.bar ? " bar" : ""}`, [cell.text]);
    if (cell.bar)
        element.style.setProperty("--share", `${100 * Math.max(cell.value ?? 0, 0)}%`);
    return element;
}

/** @param {Sentence} sentence */
function makeSentence({tone, label: title, words}) {
    if (!title)
        return html("p", tone, [words]);
    return html("p", tone === "faint" ? tone : "", [html("b", tone, [`${title}: `]), words]);
}

/** @param {Table} table */
function makeTable({caption, titles, rows}) {
    const names = titles.split("|");
    const isNumeric = names.map((name, column) => rows.some(row => row[column].value !== undefined));
    const heading = html("tr", {}, names.map((name, column) => html("th", isNumeric[column] ? "numeric" : "", [name])));
    const body = rows.map(row => html("tr", {}, row.map((cell, column) => makeCell("td", cell, isNumeric[column]))));
    return html("div", "figure", [html("table", {}, [caption && html("caption", {}, [caption]), heading, ...body])]);
}

/**
 * @param {Bars} bars
 * @param {Surroundings} around
 */
function makeBars({caption, series, rows}, around) {
    const most = Math.max(...rows.flatMap(row => row.cells.map(cell => cell.value ?? 0)), Number.MIN_VALUE);
    /** @type {(cell: Cell, at: number) => HTMLElement} */
    const makeBar = (cell, at) => {
        const bar = html("i", `series-${at}`);
        bar.style.width = `${85 * Math.max(cell.value ?? 0, 0) / most}%`;
        return html("span", {title: series[at]}, [bar, cell.text]);
    };
    const lines = rows.map(row => {
        const source = row.source ?? around.files[row.file ?? ""]?.[row.line] ?? "";
        return button(`bar-row${row.tone === "warning" ? " lost" : ""}`,
            [
                html("span", {class: "faint", title: placeName(row)}, [shortName(row, true)]),
                html("code", {}, [source.trim()]), html("span", row.tone, [row.label]),
                html("span", "pair", row.cells.map(makeBar))
            ],
            () => around.goTo?.(row));
    });
    const legend = series.map((name, at) => html("span", "legend", [html("i", `series-${at}`), name]));
    return html("figure", "figure bars", [html("figcaption", {}, [caption, ...legend]), ...lines]);
}

/** @param {Patch} patch */
function makePatch({caption, text, base64}) {
    const kinds = new Map([["+", "added"], ["-", "removed"], ["@", "faint"]]);
    const lines = text.replace(/\n$/, "").split("\n").map(
        line => html("span", /^(\+\+\+|---) /.test(line) ? "strong" : kinds.get(line[0]) ?? "", [`${line}\n`]));
    const save = base64 && html("a", {download: "cuwhy.patch", href: `data:text/x-diff;base64,${base64}`}, ["Save"]);
    return html("figure", "figure patch", [html("figcaption", {}, [caption, save]), html("pre", {tabindex: 0}, lines)]);
}

/**
 * @param {Block[]} blocks
 * @param {Surroundings} around
 * @returns {HTMLElement}
 */
function makeBlocks(blocks, around) {
    return html("div", "blocks", blocks.map(block => {
        switch (block.kind) {
        case "sentence": return makeSentence(block);
        case "table": return makeTable(block);
        case "bars": return makeBars(block, around);
        case "timings": return drawTimings(block);
        case "uses": return drawUses(block);
        case "patch": return makePatch(block);
        case "timeline": return around.timeline?.element;
        case "finding": return around.timeline?.makeCard(block, makeBlocks(block.blocks, around));
        }
    }));
}
