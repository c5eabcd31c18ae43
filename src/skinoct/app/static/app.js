// What all screens share: the session, which screen is showing, and whether the server is still there.

import * as api from "./api.js";
import { $, all, ask, events, guarded, sentence } from "./dom.js";

const [LIVE_MS, WATCHING_MS, PATIENCE_MS] = [500, 200, 4000];
const LOST = "skinoct is not answering, so nothing can be saved now. What was saved is safe. If its window was closed, start it again.";
const STOPPED = "skinoct has stopped, and everything is saved. You can close this tab.";

export const app = {
  /** @type {import("./types.js").Session} */
  session: null,
  /** @type {import("./types.js").Live} */
  live: { blind: false },
  screen: "",
  stopped: false,
};

/** A screen's name is emitted as it is shown; "changed" when the study's scans have; "edits" after any; "live" often; and "lost". */
export const { on, emit } = events();

/** The address holds the study, the screen and the place in it, so that a reload comes back to them. */
export const place = () => location.hash.slice(1).split("/");
/** @param {...(string | number)} parts */
export const remember = (...parts) => history.replaceState(null, "", `#${[app.session.study?.id ?? "", app.screen, ...parts].join("/")}`);

/**
 * How far each part of a screen was scrolled when that screen was left. A browser forgets it for what is hidden.
 * @type {Map<HTMLElement, {scrollTop: number, scrollLeft: number}>}
 */
const scrolled = new Map();
const scrollers = () => (app.screen ? all(document, `#screen-${app.screen}, #screen-${app.screen} :is(.scroll, #queue)`) : []);

/**
 * Goes to a screen as a step that the browser's Back undoes.
 * @param {string} screen
 * @param {...(string | number)} parts
 */
export function show(screen, ...parts) {
  if (screen !== app.screen && !app.session.blind) history.pushState(null, "");
  display(screen, ...parts);
}

/** @param {string} screen @param {...(string | number)} parts */
function display(screen, ...parts) {
  const { study, blind } = app.session;
  for (const part of scrollers()) scrolled.set(part, { scrollTop: part.scrollTop, scrollLeft: part.scrollLeft });
  app.screen = blind ? "review" : study && $(`screen-${screen}`) ? screen : "studies";
  remember(...parts);
  $("opening").hidden = true;
  for (const each of all(document, ".screen")) each.hidden = each.id !== `screen-${app.screen}`;
  for (const tab of all($("tabs"), "button")) tab.ariaSelected = String(tab.value === app.screen);
  for (const part of scrollers()) Object.assign(part, scrolled.get(part));
  emit(app.screen);
}

/**
 * Loads the page afresh, so that nothing of another study, or from before a blinding, is left in it.
 * @param {string} screen
 */
export function restart(screen, study = app.session.study?.id ?? "") {
  history[study === app.session.study?.id ? "replaceState" : "pushState"](null, "", `#${study}/${screen}`);
  location.reload();
}

export async function start() {
  const [study, screen, ...parts] = place();
  api.useStudy(study);
  const session = (app.session = await api.get("session"));
  api.useStudy(session.study?.id ?? "");
  const mode = session.rater ? `${session.rater} is reading` : session.blind ? "blinded" : session.watching ? "live" : "";
  Object.assign($("mode"), { textContent: mode, hidden: !mode });
  Object.assign($("study-name"), { textContent: session.study?.name ?? "", title: session.study?.folder ?? "" });
  Object.assign($("unblind"), { textContent: session.rater ? "Finish reading" : "End blinding", hidden: !session.blind || session.locked });
  [$("tabs").hidden, $("to-studies").disabled] = [!session.study || session.blind, session.blind];
  emit("started");
  listen();
  display(screen || (session.empty && !session.watching ? "scans" : "review"), ...parts);
}

/** The screen that follows the end of a blinding. Listening may hear of that end before its own request is answered. */
let afterBlinding = "";

async function listen() {
  while (!app.stopped) {
    const late = setTimeout(() => showLost(LOST), PATIENCE_MS);
    try {
      const [before, live] = [app.live, await api.get("live")];
      if (app.stopped) return;
      if (live.blind !== app.session.blind) return restart(afterBlinding || app.screen);
      app.live = live;
      $("lost").hidden = true;
      Object.assign($("held-up"), { textContent: sentence(live.problem), hidden: !live.problem });
      emit("live");
      if (before.job && live.job && (live.count !== before.count || live.job.total !== before.job.total)) emit("changed");
      if (before.job && live.job && live.edits !== before.edits) emit("edits");
    } catch {
      showLost(LOST);
    } finally {
      clearTimeout(late);
    }
    await new Promise((resolve) => setTimeout(resolve, app.session.watching ? WATCHING_MS : LIVE_MS));
  }
}

/** @param {string} text */
function showLost(text) {
  Object.assign($("lost"), { textContent: app.stopped ? STOPPED : text, hidden: false });
  emit("lost");
}

addEventListener("popstate", () => {
  const [study, screen, ...parts] = place();
  if (study === (app.session?.study?.id ?? "")) display(screen, ...parts);
  else location.reload();
});
for (const tab of all($("tabs"), "button")) tab.onclick = () => show(tab.value);
$("to-studies").onclick = () => show("studies");
$("unblind").onclick = guarded(async () => {
  if (!(await ask("Show the names and the design again?", { verb: "Show them" }))) return;
  afterBlinding = "analysis";
  await api.post("unblind");
  restart(afterBlinding);
});
$("quit").onclick = guarded(async () => {
  if (!(await ask("Stop skinoct?", { note: "Any measuring carries on when the study is next opened.", verb: "Quit" }))) return;
  await api.post("quit");
  app.stopped = true;
  showLost(STOPPED);
});
