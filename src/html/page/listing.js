// A build's code, indexed by source line.

const WHOLE_HEAT = 1000000;

/**
 * A line's own instructions, and those of other lines that were inlined at it.
 * @typedef {Place & {own: number[], inlined: number[], heat: number, inlinedHeat: number}} Line
 */

class Listing {
    /** @param {Code} code */
    constructor(code) {
        this.code = code;
        this.texts = code.steps.length ? code.text.split("\n") : [];
        let offset = 0;
        this.offsets = code.steps.map(step => offset += step);
        /** @type {Map<string, Line>} */
        this.lines = new Map();
        this.frameLines = code.frames.map(([file, line]) => this.addLine({file: code.files[file].name, line}));
        code.frameOf.forEach((frame, index) => this.addInstruction(frame, index));
    }

    /** @param {Place} place */
    addLine(place) {
        const line = this.lineAt(place) ?? {...place, own: [], inlined: [], heat: 0, inlinedHeat: 0};
        this.lines.set(placeName(place), line);
        return line;
    }

    /**
     * @param {number} frame
     * @param {number} index
     */
    addInstruction(frame, index) {
        if (frame < 0)
            return;
        const own = this.frameLines[frame];
        own.own.push(index);
        own.heat += this.heatOf(index);
        for (let caller = this.code.frames[frame][2]; caller >= 0; caller = this.code.frames[caller][2]) {
            const line = this.frameLines[caller];
            if (line !== own && line.inlined[line.inlined.length - 1] !== index) {
                line.inlined.push(index);
                line.inlinedHeat += this.heatOf(index);
            }
        }
    }

    /** @param {Place} place */
    lineAt(place) {
        return this.lines.get(placeName(place));
    }

    /**
     * @param {number} index
     * @returns {Line | undefined}
     */
    lineOf(index) {
        return this.frameLines[this.code.frameOf[index]];
    }

    /** @param {number} index */
    heatOf(index) {
        return (this.code.heat?.[index] ?? 0) / WHOLE_HEAT;
    }

    /**
     * The instructions that a finding blames.
     * @param {Note} note
     */
    blamedBy(note) {
        const offsets = new Set(note.offsets), blamed = [], functions = this.code.functions;
        for (const [at, {section, first}] of functions.entries()) {
            const end = section === note.section ? functions[at + 1]?.first ?? this.texts.length : first;
            for (let index = first; index < end; index++)
                if (offsets.has(this.offsets[index]))
                    blamed.push(index);
        }
        return blamed;
    }

    /**
     * The access that shows a finding best: on its own line, the most wasteful, and the first of its neighbours.
     * @param {Note} note
     */
    accessFor(note) {
        const line = this.lineAt(note), blamed = this.blamedBy(note).filter(index => this.lineOf(index) === line);
        const accesses = blamed.flatMap(index => this.code.accesses[index] ?? []);
        const wantsBanks = note.rule === "bank-conflict";
        /** @param {Access} access */
        const waste = access => access.space === "shared" ? access.passes : access.sectors;
        const fitting =
            accesses.filter(access => accesses.length === blamed.length || (access.space === "shared") === wantsBanks);
        return fitting.sort((a, b) => waste(b) - waste(a) || b.run[0] - a.run[0])[0];
    }
}
