// Puts the page together. Until that has worked, the report stands there as plain text.

const KEYS = [
    ["/", "search"], ["↑ ↓", "move in the table, source or code"], ["n p", "next and previous finding"],
    ["h", "next hottest line"], ["Tab", "next pane or button"]
];

function makeThemeButton() {
    const system = matchMedia("(prefers-color-scheme: dark)"), root = document.documentElement;
    /** @param {boolean} isDark */
    const use = isDark => {
        root.dataset.theme = isDark ? "dark" : "light";
        element.textContent = isDark ? "Light" : "Dark";
    };
    const element = button("chip theme", [], () => use(root.dataset.theme !== "dark"));
    system.addEventListener("change", () => use(system.matches));
    use(system.matches);
    return element;
}

/**
 * @param {KeyboardEvent} event
 * @param {KernelTable} table
 * @param {KernelView} kernel
 */
function onPageKey(event, table, kernel) {
    const action = new Map([
        ["/", () => table.startSearch()], ["n", () => kernel.view?.stepNotes(1)],
        ["p", () => kernel.view?.stepNotes(-1)], ["h", () => kernel.view?.stepHeat()]
    ]).get(event.key);
    if (!action || event.target === table.search || event.ctrlKey || event.altKey || event.metaKey)
        return;
    event.preventDefault();
    action();
}

/**
 * @param {Model} model
 * @param {TimelineView | undefined} timeline
 */
function makePage(model, timeline) {
    const kernel = new KernelView(model), around = {files: model.files, timeline};
    let linkTimer = 0;
    const table = new KernelTable(model, index => {
        kernel.show(model.rows[index]);
        clearTimeout(linkTimer); // browsers refuse to change the address as often as a held key repeats
        linkTimer = setTimeout(() => history.replaceState(null, "", `#${index + 1}`), 300);
    });
    const generator = document.querySelector("meta[name=generator]")?.getAttribute("content");
    const keys = KEYS.map(([key, meaning]) => html("span", {}, [html("kbd", {}, [key]), ` ${meaning}`]));
    const page = html("main", {}, [
        html("header", {}, [html("h1", {}, [document.title]), makeThemeButton()]), makeBlocks(model.opening, around),
        model.rows.length > 0 && table.element, kernel.element, makeBlocks(model.closing, around),
        html("footer", "faint", [...keys, html("span", {}, [generator])])
    ]);
    document.addEventListener("keydown", event => onPageKey(event, table, kernel));
    return {page, table};
}

async function start() {
    const model = await loadModel();
    const timeline = model.timeline && new TimelineView(new TimelineData(model.timeline, await loadEvents()));
    const {page, table} = makePage(model, timeline);
    document.getElementById("plain")?.replaceWith(page);
    const followLink = () => {
        const linked = Number(location.hash.slice(1)) - 1;
        table.open(model.rows[linked] ? linked : model.firstRow ?? 0);
    };
    if (!model.rows.length)
        return;
    addEventListener("hashchange", followLink);
    followLink();
}

document.addEventListener("DOMContentLoaded", start);
