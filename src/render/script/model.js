// The data that page_model.c writes, and how it is unpacked. The build joins this folder's scripts into one.

/**
 * @typedef {{file: ?string, line: number, lastLine?: number}} Place
 * @typedef {{tone: string, text: string, value?: number, bar?: boolean}} Cell
 *
 * @typedef {{kind: "sentence", tone: string, label: ?string, words: string}} Sentence
 * @typedef {{kind: "table", caption: ?string, titles: string, rows: Cell[][]}} Table
 * @typedef {Place & {tone: string, label: ?string, source: ?string, cells: Cell[], build?: number}} BarRow
 * @typedef {{kind: "bars", caption: string, series: string[], rows: BarRow[]}} Bars
 * @typedef {{label: string, median: number, times: number[]}} Timing
 * @typedef {{kind: "timings", caption: string, rows: Timing[]}} Timings
 * @typedef {{kind: "patch", caption: string, text: string, base64: string}} Patch
 * @typedef {{precision: string, operations: number, dramBytes: number, peakOperations: number, peakBytes: number,
 *     seconds: number}} Roofline
 * @typedef {{kind: "uses", gpu: string, basis: string, units: {name: string, use: number}[], sms: number,
 *     busySms: number, waves: number, roofline?: Roofline}} Uses
 * @typedef {{kind: "finding", key: string, tone: string, label: string, message: string, where: string,
 *     blocks: Block[]}} ProgramCard
 * @typedef {Sentence | Table | Bars | Timings | Patch | Uses | ProgramCard | {kind: "timeline"}} Block
 *
 * A span is its start and end, in nanoseconds. A row's `finding` is the key of a card.
 * @typedef {{name: string, count: number, isWork: boolean, isCalls?: boolean, finding?: string}} PackedRow
 * @typedef {{name: string, id: number, rows: PackedRow[], gaps: number[][]}} TimelineProcess
 * @typedef {{tone: string, name: string, detail: ?string, place: ?string, unit: ?string}} EventLabel
 * @typedef {{whole: number[], opening: number[], parts: {tone: string, ns: number}[], labels: EventLabel[],
 *     processes: TimelineProcess[]}} TimelineModel
 *
 * @typedef {Place & {tone: string, label: string, message: string, blocks: Block[], isFolded?: boolean, rule?: string,
 *     drawing?: ?string, worstOffset?: number, source?: ?string, section?: string, offsets?: number[],
 *     share?: number}} Note
 * @typedef {Place & {kind: string, meaning: string}} Mark
 * @typedef {{label: ?string, blocks: Block[], notes: Note[], marks: Mark[], code?: number, measuredTitle?: string,
 *     measured: (Place & {share: number})[]}} Build
 * @typedef {{name: string, cells: Cell[], blocks: Block[], builds: Build[], opensFirst?: boolean}} Row
 * @typedef {{titles: string, opening: Block[], closing: Block[], rows: Row[], firstRow?: number,
 *     files: Object<string, Object<number, string>>, timeline?: TimelineModel}} Model
 *
 * `run` is the span, from a lane's address, that this access and its neighbours in the code cover together.
 * @typedef {{space: string, bytes: number, addresses: Array<?number>, isStrided: boolean, isQueued: boolean,
 *     run: number[], sectors: number, leastSectors: number, passes: number, leastPasses: number}} Access
 *
 * A step is the most registers that still reach an occupancy, and that occupancy.
 * @typedef {{threads: number, registers: number, fraction: number, limiter: string, steps: number[][]}} Occupancy
 *
 * A frame is a file's index, a line, and the frame that it was inlined into; -1 is no frame.
 * @typedef {{text: string, steps: number[], frameOf: number[], heat: ?number[], frames: number[][],
 *     files: {name: string, hasText: boolean, ranges: number[][]}[], occupancy: ?Occupancy,
 *     functions: {name: string, section: string, first: number}[], accesses: Object<number, Access[]>}} Code
 */

/** @type {string[]} The model, then the code of each build, which stays packed until it is shown, then any events. */
let packedParts = [];

/** @param {string} base64 */
function decodeBase64(base64) {
    const letters = atob(base64), bytes = new Uint8Array(letters.length);
    for (let i = 0; i < letters.length; i++)
        bytes[i] = letters.charCodeAt(i);
    return bytes;
}

/** @param {string} packed */
function inflate(packed) {
    const inflater = new (/** @type {any} */ (window).DecompressionStream)("deflate"); // newer than the type checker
    const stream = /** @type {any} */ (new Blob([decodeBase64(packed)]).stream());
    return new Response(stream.pipeThrough(inflater));
}

/** @returns {Promise<Model>} */
function loadModel() {
    packedParts = (document.getElementById("data")?.textContent ?? "").split("\n");
    return inflate(packedParts[0]).json();
}

/**
 * @param {number} index
 * @returns {Promise<Code>}
 */
function loadCode(index) {
    return inflate(packedParts[index + 1]).json();
}

async function loadEvents() {
    return new Uint8Array(await inflate(packedParts[packedParts.length - 1]).arrayBuffer());
}

/**
 * Of its first line.
 * @param {Place} place
 */
function placeKey(place) {
    return `${place.file}:${place.line}`;
}

/** @param {Place} place */
function placeName(place) {
    return `${placeKey(place)}${place.lastLine ? `-${place.lastLine}` : ""}`;
}

/**
 * Without the folder, and without the file where there is no other.
 * @param {Place} place
 * @param {boolean} namesFile
 */
function shortName(place, namesFile) {
    const name = placeName(place);
    return namesFile ? name.replace(/.*\//, "") : name.replace(/.*:/, place.lastLine ? "lines " : "line ");
}
