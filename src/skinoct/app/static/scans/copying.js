// Copying dropped files into the study. The server is told their names first, so none can vanish without a word.

import * as api from "../api.js";
import { app, show } from "../app.js";
import { $, complain, events, guarded, tell } from "../dom.js";

/** @typedef {{name: string, file: File}} Dropped */

const TABLE = /\.(csv|tsv|xlsx|xlsm|xls|ods)$/i;
const NAMES_AT_A_TIME = 1000;

export const copying = { done: 0, total: 0 };
/** "progress" after each file; "copied" when none is left; and "log" when a visit log has been given. */
export const { on, emit } = events();

let queue = Promise.resolve();

/** @param {File} file */
export async function sendLog(file) {
  await api.put("log", file.name, file);
  emit("log");
}

/**
 * A table is taken as the visit log, unless it only came along in a folder.
 * @param {Dropped[]} dropped
 */
async function add(dropped) {
  if (!app.session.study || app.session.blind) return tell("Open a study first, and end any blinding.");
  show("scans");
  const tables = dropped.filter(({ name }) => TABLE.test(name) && !name.includes("/"));
  const log = tables.length === 1 ? tables[0] : null;
  const files = dropped.filter((each) => each !== log && !each.file.name.startsWith("."));
  for (let at = 0; at < files.length; at += NAMES_AT_A_TIME) {
    await api.post("batch/expect", { files: files.slice(at, at + NAMES_AT_A_TIME).map(({ name, file }) => [name, file.size]) });
  }
  copying.total += files.length;
  emit("progress");
  for (const each of files) queue = queue.then(() => copy(each));
  if (log) await sendLog(log.file);
}

/**
 * A file that is refused, or that never arrives, is listed by the server.
 * @param {Dropped} dropped
 */
async function copy({ name, file }) {
  if (file.size <= app.session.maxBytes) await api.put("batch/files", name, file).catch(() => {});
  if (++copying.done === copying.total) Object.assign(copying, { done: 0, total: 0 });
  emit("progress");
  if (!copying.total) emit("copied");
}

/** @param {FileSystemEntry} entry @returns {Promise<Dropped[]>} */
async function filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject));
    return [{ name: entry.fullPath.slice(1), file }];
  }
  const [reader, found] = [/** @type {FileSystemDirectoryEntry} */ (entry).createReader(), /** @type {Dropped[]} */ ([])];
  for (;;) {
    // A browser gives a folder's entries about a hundred at a time.
    const part = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!part.length) return found;
    found.push(...(await Promise.all(part.map(filesIn))).flat());
  }
}

/** @param {DataTransferItem} item */
function filesOf(item) {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  return entry?.isDirectory ? filesIn(entry) : [{ name: file.name, file }];
}

document.ondragover = document.ondragleave = document.ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type !== "drop") return;
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  Promise.all(items.map(filesOf)).then((found) => add(found.flat())).catch(complain);
};
$("pick-files").onclick = () => $("files").click();
$("files").onchange = guarded(() => {
  const files = [...$("files").files];
  $("files").value = "";
  return add(files.map((file) => ({ name: file.name, file })));
});
addEventListener("beforeunload", (event) => copying.total && event.preventDefault());
