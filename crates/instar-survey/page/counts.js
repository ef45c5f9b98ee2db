// A site's counts: its rules' answers, charts and days.

import { chart, shortly } from "./chart.js";
import { api, button, empty, field, h, plural, query, select } from "./dom.js";

const ANSWERS = { over: "Over", under: "Under", needs_review: "Needs review" };
const STATUSES = { baseline: "baseline", card_changed: "card changed", gap: "no clear photo" };
const LEGEND = "Solid bars are the insects that have been named. Pale bars add those that could be the pest.";
const COLOURS = "Red is over, amber needs review, and green is under.";
const DAYS_LISTED = 120;

export async function counts({ survey, id, again }) {
  const site = survey.sites.find((own) => own.id === Number(id)) ?? survey.sites[0];
  if (!site) return empty("Nothing to count yet", "Add some photos first.");
  const { sites, rules } = await api(`counts?${query({ site: site.name })}`);
  const [{ days, alerts, undated }] = sites;
  const names = survey.sites.map((own) => [own.id, own.name]);
  const kinds = [
    [false, "A field"],
    [true, "A trap"],
  ];
  const setKind = (isTrap) => api(`sites/${site.id}`, "PATCH", { is_trap: isTrap === "true" }).then(again);
  return [
    h(
      "div",
      { class: "row" },
      field(
        "Site",
        select(names, site.id, (own) => location.assign(`#counts/${own}`)),
      ),
      field("Counted as", select(kinds, site.is_trap, setKind)),
      h("a", { class: "button", href: "v1/survey.xlsx" }, "Save as a spreadsheet"),
    ),
    undated > 0 &&
      h(
        "p",
        { class: "problems" },
        `Not counted, for lack of a time: ${plural(undated, "photo")}. Open each to set it.`,
      ),
    alerts.map(alert),
    alerts.length === 0 && commonest(days, site),
    thresholds(rules, site, again),
    days.length > 0 && table(days, site),
  ];
}

function alert({ rule, threshold, answer, reason, readings }) {
  const verdict = h("span", { class: `verdict ${answer}` }, ANSWERS[answer]);
  const words = [readings.length > 0 && `As of ${readings.at(-1).date}`, reason].filter(Boolean).join(": ");
  return h(
    "section",
    { class: "card" },
    h("div", { class: "caption" }, h("h1", {}, rule), verdict),
    h("p", { class: "muted" }, `${words}.`),
    readings.length > 0 && [chart(readings, threshold, rule), h("p", { class: "muted" }, `${LEGEND} ${COLOURS}`)],
  );
}

function commonest(days, site) {
  const total = (counts) => counts.reduce((sum, { insects }) => sum + insects[0], 0);
  const byLabel = Map.groupBy(
    days.flatMap((day) => day.taxa),
    ({ label }) => label,
  );
  const [label] = [...byLabel].sort((a, b) => total(b[1]) - total(a[1]))[0] ?? [];
  const point = ({ date, status, taxa, unknown }) => {
    const range = taxa.find((own) => own.label === label)?.insects ?? [0, unknown];
    return { date, range: status === "gap" ? null : range };
  };
  const title = `${label ?? "Insects"}: ${site.is_trap ? "new catch" : "insects seen"}`;
  const parts = [
    h("h1", {}, title),
    days.length > 0 && chart(days.map(point), null, title),
    h("p", { class: "muted" }, LEGEND),
  ];
  return days.length > 0 && h("section", { class: "card" }, parts);
}

function thresholds(rules, site, again) {
  const number = (value, attributes) => h("input", { type: "number", value, required: true, min: 1, ...attributes });
  const pest = h("input", { list: "labels", required: true });
  const [level, days] = [number(null, site.is_trap ? {} : { min: 0, step: "any" }), number(1, { max: 366 })];
  const inFields = [
    ["per_photo", "insects a photo"],
    ["percent_infested", "% of photos"],
  ];
  const measure = select(site.is_trap ? [["count", "new insects"]] : inFields);
  const onsubmit = async (event) => {
    event.preventDefault();
    const rule = { pest: pest.value.trim(), [measure.value]: level.valueAsNumber, days: days.valueAsNumber };
    await api("rules", "POST", { ...rule, sites: [site.name] });
    await again();
  };
  const item = ({ id, rule, error }) =>
    h(
      "li",
      { class: "caption" },
      h("span", {}, rule, error && h("span", { class: "problems" }, `: ${error}`)),
      id != null && button("Remove", () => api(`rules/${id}`, "DELETE").then(again)),
    );
  const fields = [field("Pest", pest), field("Threshold", level), field("Of", measure), field("Within days", days)];
  return h(
    "section",
    { class: "card" },
    h("h2", {}, "Your thresholds"),
    h("ul", {}, rules.map(item)),
    h("form", { class: "row", onsubmit }, fields, h("button", { class: "primary" }, "Add threshold")),
  );
}

function table(days, site) {
  const range = ([low, high]) => (low === high ? shortly(low) : `${shortly(low)}–${shortly(high)}`);
  const chips = (counts, kind) =>
    counts.map(({ label, rank, insects, rate, infested }) => {
      const more = infested
        ? ` · ${range(rate)} a photo · in ${range(infested.map((own) => Math.round(100 * own)))}%`
        : "";
      return h("span", { class: `chip ${rank === "class" ? kind : "unsure"}` }, `${range(insects)} × ${label}${more}`);
    });
  const row = (day) => {
    const notes = [
      STATUSES[day.status],
      day.days > 1 && plural(day.days, "day"),
      day.removed > 0 && `${day.removed} removed`,
    ];
    const found = [chips(day.taxa, "named"), chips(day.beneficials, "beneficial")].flat();
    if (day.unknown > 0) found.push(h("span", { class: "chip unsure" }, `${day.unknown} × unknown`));
    const none = day.status === "counted" && found.length === 0 && "none";
    const cells = [
      day.date,
      h("div", { class: "chips" }, found, none),
      h("span", { class: "muted" }, notes.filter(Boolean).join(", ")),
    ];
    return h(
      "tr",
      {},
      cells.map((cell) => h("td", {}, cell)),
    );
  };
  const rows = days.slice(-DAYS_LISTED).reverse().map(row);
  return h(
    "section",
    { class: "card" },
    h("h2", {}, site.is_trap ? "New catch" : "Insects seen"),
    h("table", {}, rows),
  );
}
