// @ts-check
// A run as it goes. docs/guide/watching.md has the events.

/** @typedef {Record<string, any>} RunEvent */

const POLL_MS = 1000;
const TICKS_SHOWN = 120;
const SVG = "http://www.w3.org/2000/svg";
const DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

/** A tick's field, its title and its unit. */
const LIVE_FIGURES = [
  ["throughput_tok_s", "Throughput", "tok/s"],
  ["ttft_ms", "Time to first token", "ms"],
  ["in_flight", "Requests in flight", ""],
  ["errors", "Errors in this cell", ""],
  ["power_w", "Power", "W"],
];
const CELL_FIGURES = ["throughput_tok_s", "ttft_p50_ms", "tpot_p50_ms", "avg_power_w"];

/** @type {RunEvent[]} */
const ticks = [];
let ticksOfCell = 0;

/** @param {string} id */
function part(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {number | null | undefined} value */
function figure(value) {
  return typeof value === "number" ? DIGITS.format(value) : "-";
}

/** @param {string} field */
function sparkline(field) {
  const svg = document.createElementNS(SVG, "svg");
  const line = document.createElementNS(SVG, "polyline");
  const most = Math.max(...ticks.map((tick) => tick[field] ?? 0)) || 1;
  const points = ticks.flatMap((tick, at) =>
    tick[field] === null ? [] : `${at / Math.max(1, ticks.length - 1)},${1 - tick[field] / most}`,
  );

  svg.setAttribute("viewBox", "0 0 1 1");
  svg.setAttribute("preserveAspectRatio", "none");
  svg.setAttribute("aria-hidden", "true");
  line.setAttribute("points", points.join(" "));
  svg.append(line);
  return svg;
}

function showLive() {
  const own = ticks.slice(Math.max(0, ticks.length - ticksOfCell));
  const tiles = LIVE_FIGURES.flatMap(([field, title, unit]) => {
    if (ticks.every((tick) => tick[field] === null)) return [];
    const last = own.filter((tick) => tick[field] !== null).at(-1);
    const value = make("p", "", make("b", "", figure(last?.[field])), ` ${unit}`);
    return make("div", "headline", make("h3", "", title), value, sparkline(field));
  });
  part("live").replaceChildren(...tiles);
}

/** @param {RunEvent} event */
function addCell({ setting, cell }) {
  const isFault = !cell.valid && ["ok", "failed"].includes(cell.status);
  const outcome = cell.valid ? "valid" : isFault ? "invalid" : cell.status;
  const badge = make("span", `badge ${cell.valid ? "good" : isFault ? "bad" : "fair"}`, outcome);
  const figures = CELL_FIGURES.map((field) => {
    const holds = cell.valid && (field !== "avg_power_w" || cell.energy_valid);
    return make("td", "number", figure(holds ? cell[field] : null));
  });

  badge.title = cell.reason ?? "";
  part("cells").prepend(
    make(
      "tr",
      "",
      make("td", "", cell.variant),
      make("td", "", setting),
      make("td", "", badge, ` ${(cell.flags ?? []).join(", ")}`),
      ...figures,
      make("td", "", cell.bottleneck ?? ""),
    ),
  );
}

/**
 * @param {string} state
 * @param {string} tone
 * @param {string} activity
 */
function showState(state, tone, activity) {
  part("state").textContent = state;
  part("state").className = `badge ${tone}`;
  part("activity").textContent = activity;
}

/** @param {RunEvent} event */
function take(event) {
  const bar = /** @type {HTMLProgressElement} */ (part("done"));

  if (event.event === "tick") {
    ticks.push(event);
    ticksOfCell++;
    ticks.splice(0, ticks.length - TICKS_SHOWN);
  } else if (event.event === "server" || event.event === "variant") {
    part("subject").textContent = event.text;
    bar.hidden = !event.cells;
    bar.max = event.cells || 1;
    bar.value = 0;
  } else if (event.event === "step" || event.event === "cell_began") {
    ticksOfCell = 0;
    showState("running", "good", event.text ?? `Cell ${event.number}: ${event.setting}`);
  } else if (event.event === "cell") {
    addCell(event);
    bar.value = event.number;
  } else if (event.event === "note") {
    part("notes").append(make("p", "note", `Note: ${event.text}`));
  } else if (event.event === "died") {
    showState("dead", "bad", "Its process ended without finishing. The same command resumes it.");
  } else if (event.finished) {
    showState("finished", "good", "Its report is report.html, in the run's folder.");
  } else if (event.event === "ended") {
    showState("stopped", "bad", event.text);
  }
}

/** @param {number} from */
async function follow(from) {
  try {
    /** @type {{next: number, events: RunEvent[]}} */
    const { next, events } = await (await fetch(`events?from=${from}`)).json();
    events.forEach(take);
    showLive();
    if (!events.some(({ event }) => event === "ended" || event === "died"))
      setTimeout(follow, POLL_MS, next);
  } catch {
    showState("disconnected", "fair", "tokdyno watch has stopped, so these figures are old.");
  }
}

follow(0);
