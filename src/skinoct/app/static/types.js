// The shapes of the server's replies.

/**
 * @typedef {{name: string, label: string, heading: string, meaning: string, digits: ?number, endpoint: boolean,
 *   field?: boolean, role?: string, levels?: (string | number)[]}} Column
 * @typedef {{study: ?{id: string, name: string, folder: string}, empty: boolean, blind: boolean, locked: boolean, rater: string,
 *   watching: boolean, reviewer: string, maxBytes: number, causes: string[], colours: Record<string, string>,
 *   palette: number[][], vesselColours: number[][], columns: Record<string, Column>,
 *   options: Record<string, {label: string, choices: Record<string, string>, examples: string[]}>}} Session
 * @typedef {{done: number, total: number, seconds_left: ?number, paused: boolean, problem: string}} Job
 * @typedef {{blind: boolean, count?: number, edits?: number, newest?: ?string, problem?: string, job?: Job}} Live
 * @typedef {{code: string, name: string, fields: Record<string, string>, status: string, reason: string, flags: ?string,
 *   review: string, done: boolean, skin: ?string} & Record<string, any>} QueueRow
 * @typedef {{revision: number, who: string, at: string, action: string, frame: ?number}} Edit
 * @typedef {{id: number, frame: number, box: number[], label: string}} Roi
 * @typedef {Record<string, string>} Answers
 * @typedef {{spacing: ?number[], source: ?string, depth: string, index: number, form: Answers,
 *   origins: Record<string, string>}} Calibration
 * @typedef {{version: string, pending: boolean, shape: {frames: number, rows: number, columns: number}, unit: string, flow: boolean,
 *   step: {depth: number, lateral: number}, calibration: Calibration, finalOf: string, excluded: boolean,
 *   frameStates: string[], undo: ?Edit, redo: ?Edit, history: Edit[], rois: Roi[]}} ScanDetails
 * @typedef {QueueRow & ScanDetails} Scan
 * @typedef {Record<string, (?number)[]>} Lines
 * @typedef {{frame: number, version: string, lines: Lines, confidence: Lines, automatic: ?Lines, mean: ?number,
 *   anchors: {boundary: string, column: number, depth: number}[], excluded: ?string}} Frame
 * @typedef {{view: string, legend: string, values: Uint8Array}} Picture
 * @typedef {{values: number[][], low: number, high: number, figures: Record<string, Cell>}} Overview
 * @typedef {{picture: string, labels: string[], filled: number[], figures: Record<string, Cell>}} Flow
 * @typedef {string | number | null} Cell
 * @typedef {{columns: Column[], codes: string[], rows: Cell[][]}} Table
 */

export {};
