// The choice of the model, which holds for the whole study.

import * as api from "../api.js";
import { emit } from "../app.js";
import { $, all, ask, counted, guarded } from "../dom.js";

const WHOLE_STUDY = "The answer holds for every scan, healthy controls too, so that all are measured alike. You can change it later.";

/**
 * The question comes first while the study is empty, or while its scans suggest the other answer.
 * @param {{model: string, suggestion: string, scans: number}} intake
 */
export function showModel({ model, suggestion, scans }) {
  const choices = all($("model"), "input");
  for (const choice of choices) choice.checked = choice.value === model;
  $("model").hidden = false;
  $("model").classList.toggle("attention", !scans || Boolean(suggestion));
  $("model-suggestion").textContent = suggestion;
  $("model-note").textContent = choices.some((choice) => choice.checked) ? WHOLE_STUDY : `This study uses another model, ${model}.`;
  $("learning").hidden = !scans;
  $("model").onchange = guarded(async ({ target: { value } }) => {
    const note = "Accepted and corrected frames keep their lines.";
    try {
      if (!scans || (await ask(`Measure ${counted(scans, "scan")} again with that model?`, { note, verb: "Measure again" }))) {
        await api.post("model", { model: value });
      }
    } finally {
      emit("scans");
    }
  });
}
