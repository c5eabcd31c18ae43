// The shapes of the server's replies.

/**
 * @typedef {{name: string, label: string, heading: string, meaning: string, digits: ?number, endpoint: boolean,
 *   field?: boolean, mark?: boolean, role?: string, levels?: (string | number)[]}} Column
 * @typedef {{study: ?{id: string, name: string, folder: string}, empty: boolean, blind: boolean, locked: boolean, rater: string,
 *   watching: boolean, reviewer: string, maxBytes: number, causes: string[], colours: Record<string, string>,
 *   palette: number[][], vesselColours: number[][], columns: Record<string, Column>,
 *   options: Record<string, {label: string, choices: Record<string, string>, examples: string[]}>}} Session
 * @typedef {{done: number, total: number, seconds_left: ?number, paused: boolean, problem: string}} Job
 * @typedef {{blind: boolean, count?: number, edits?: number, newest?: ?string, problem?: string, job?: Job}} Live
 * @typedef {{code: string, name: string, fields: Record<string, string>, status: string, reason: string, flags: ?string,
 *   review: string, done: boolean, skin: ?string} & Record<string, any>} QueueRow
 * @typedef {{revision: number, who: string, at: string, action: string, frame: ?number, last_frame: ?number}} Edit
 * @typedef {{id: number, frame: number, box: number[], label: string}} Roi
 * @typedef {{name: string, question: string, choices: string[], lowest: ?number, highest: ?number}} Score
 * @typedef {{outlines: string[], calipers: string[], scores: Score[]}} Marks
 * @typedef {{id: string, name: string, corners: number[][]}} Outline
 * @typedef {{id: string, name: string, frame: number, length_um: ?number, length_px: ?number, reason: string,
 *   start_column: number, start_row: ?number, end_column: number, end_row: number}} Caliper
 * @typedef {Record<string, string>} Answers
 * @typedef {{spacing: ?number[], source: ?string, depth: string, index: number, form: Answers,
 *   origins: Record<string, string>}} Calibration
 * @typedef {{version: string, pending: boolean, shape: {frames: number, rows: number, columns: number}, unit: string, flow: boolean,
 *   step: {depth: number, lateral: number}, calibration: Calibration, finalOf: string, excluded: boolean,
 *   frameStates: string[], undo: ?Edit, redo: ?Edit, history: Edit[], rois: Roi[], outlines: Outline[],
 *   calipers: Caliper[], answers: Record<string, string | number>}} ScanDetails
 * @typedef {QueueRow & ScanDetails} Scan
 * @typedef {Record<string, (?number)[]>} Lines
 * @typedef {{frame: number, version: string, lines: Lines, confidence: Lines, automatic: ?Lines, means: Record<string, ?number>,
 *   bare: number[][], anchors: {boundary: string, column: number, depth: number}[], excluded: ?string}} Frame
 * @typedef {{view: string, legend: string, values: Uint8Array}} Picture
 * @typedef {{values: number[][], low: ?number, high: ?number, label: string, unit: string, bare?: number[][][]}} FromAbove
 * @typedef {FromAbove & {figures: Record<string, Cell>}} Overview
 * @typedef {{picture: string, labels: string[], filled: number[], figures: Record<string, Cell>}} Flow
 * @typedef {string | number | null} Cell
 * @typedef {{columns: Column[], codes: string[], rows: Cell[][]}} Table
 */

export {};
