// Starts the page. Each screen's module keeps its own state, and draws itself when it is shown.

import "./analysis/plan.js";
import "./analysis/readings.js";
import { start } from "./app.js";
import { $, sentence } from "./dom.js";
import "./downloads.js";
import "./results/table.js";
import "./review/actions.js";
import "./scans/batch.js";
import "./scans/job.js";
import "./scans/learning.js";
import "./scans/log.js";
import "./studies.js";

start().catch((error) => Object.assign($("lost"), { textContent: sentence(error.message), hidden: false }));
