// The figures, each marked as measured or estimated.

/**
 * @typedef {object} Figure
 * @property {string} name
 * @property {string} title
 * @property {string} term
 * @property {Scale} scale
 * @property {[more: string, less: string]} words
 * @property {boolean} [wantsMore]
 */

/** @returns {Figure[]} */
function figureList() {
  const rate = fixedScale("tok/s");
  return [
    {
      name: SPEED,
      title: "Speed for each user",
      term: "token",
      scale: rate,
      words: ["faster", "slower"],
      wantsMore: true,
    },
    {
      name: WAIT,
      title: "First token",
      term: "first token",
      scale: timeScale,
      words: ["longer", "shorter"],
    },
    {
      name: MEMORY,
      title: "Memory per node",
      term: "memory",
      scale: fixedScale("GB"),
      words: ["more", "less"],
    },
    {
      name: "throughput_tok_s",
      title: "Throughput",
      term: "throughput",
      scale: rate,
      words: ["more", "less"],
      wantsMore: true,
    },
    {
      name: "avg_power_w",
      title: "Power",
      term: "power",
      scale: powerScale,
      words: ["more", "less"],
    },
    {
      name: "j_per_token",
      title: "Energy per token",
      term: "energy",
      scale: fixedScale("J"),
      words: ["more", "less"],
    },
    {
      name: "cost_per_mtok",
      title: "A million tokens",
      term: "cost",
      scale: fixedScale("$"),
      words: ["more", "less"],
    },
  ];
}

/**
 * In the unit of the figure itself.
 * @param {Estimate} estimate
 * @param {number} size
 */
function rangeText({ low, high }, size) {
  return `${digits(low / size)} to ${digits(high / size)}`;
}

/**
 * @param {string} number
 * @param {string} unit
 * @param {boolean} isMeasured
 */
function figureValue(number, unit, isMeasured) {
  return element(
    "p",
    { class: "value" },
    isMeasured ? "" : element("span", { class: "about", title: "an estimate" }, "≈"),
    element("b", {}, number),
    unit === "$" ? "" : element("span", {}, ` ${unit}`),
    isMeasured ? element("mark", {}, "measured") : "",
  );
}

/**
 * @param {string} text
 * @param {string} why
 */
function figureAbsent(text, why) {
  return [element("p", { class: "value absent" }, text), element("small", {}, why)];
}

/**
 * @param {Figure} figure
 * @param {Outcome} outcome
 */
function figureLines({ name, scale }, outcome) {
  const estimate = outcome.estimates[name];
  const measured = outcome.measurement?.figures[name];
  const { value } = measured ?? estimate;
  const { size, unit } = scale(value);
  const verdict = STATE_TITLES[outcome.state].toLowerCase();
  const lack = name === "cost_per_mtok" ? "give a price to see it" : "no rated power is known";

  if (!Number.isFinite(value))
    return outcome.runs ? figureAbsent("unknown", lack) : figureAbsent("none", verdict);

  const notes = [];
  if (measured && digits(measured.low) !== digits(measured.high))
    notes.push(`95%: ${rangeText(measured, size)}`);
  if (!measured) notes.push(`90%: ${rangeText(estimate, size)}`);
  else if (!Number.isFinite(estimate.value))
    notes.push(`predicted: ${outcome.runs ? "unknown" : verdict}`);
  else notes.push(`predicted ${digits(estimate.value / size)} (${rangeText(estimate, size)})`);
  return [
    figureValue(unit === "$" ? dollars(value) : digits(value / size), unit, Boolean(measured)),
    ...notes.map((note) => element("small", {}, note)),
  ];
}

/**
 * @param {Figure} figure
 * @param {Outcome} outcome
 * @param {Outcome} pinned
 */
function figureVersus({ name, scale, words, wantsMore }, outcome, pinned) {
  const { from, ratio, isMeasured } = likeForLike(pinned, outcome, name);
  const absent = pinned.runs ? "unknown" : STATE_TITLES[pinned.state].toLowerCase();
  const then = Number.isFinite(from) ? `${isMeasured ? "" : "≈"}${inUnits(from, scale)}` : absent;
  const tone =
    Math.abs(ratio - 1) < 0.01 ? "" : ratio > 1 === Boolean(wantsMore) ? "better" : "worse";
  return element(
    "small",
    { class: "versus" },
    Number.isFinite(ratio) ? element("b", { class: tone }, changeInWords(ratio, ...words)) : "",
    ` pinned: ${then}`,
  );
}

/** @param {number} loss  In percent. */
function lossInWords(loss) {
  return `${loss < 100 ? `${percent(loss / 100)} over` : times(1 + loss / 100)} the best`;
}

/**
 * @param {Outcome} outcome
 * @param {Outcome | null} pinned
 */
function perplexityLines({ perplexity }, pinned) {
  if (!perplexity) return figureAbsent("unknown", "not measured, never guessed");

  const { model, source, basis, value, loss_pct } = perplexity;
  const then = pinned?.perplexity;
  const isComparable = then?.model === model && then.source === source && then.basis === basis;
  const alone = loss_pct === null ? "the only format measured" : "the best format";
  return [
    figureValue(value.toFixed(value < 100 ? 2 : 0), "", true),
    element("small", {}, loss_pct ? lossInWords(loss_pct) : alone),
    isComparable ? element("small", { class: "versus" }, `pinned: ${then.value.toFixed(2)}`) : "",
  ];
}

/** @param {Outcome} outcome */
function provenanceOf(outcome) {
  const { settings, entries, measurement, perplexity } = outcome;
  const longest = memberOf("model", entries.model, "context");
  const credit = measurement && DATA.credits[measurement.credit];
  const isRented = settings.price_per_hour !== null;
  const price = memberOf("device", entries.device, "price");
  const basis = isRented
    ? "your price for an hour"
    : `about ${dollars(price)} a node over three years`;
  const electricity = settings.price_per_kwh === null ? "without" : "with";
  return [
    longest > 0 &&
      settings.context + settings.output > longest && [
        "Too long",
        `This model is made for ${tokenCount(longest)} tokens, the reply included; an engine may refuse more.`,
      ],
    measurement &&
      !outcome.runs && ["Yet it ran", "A source measured what the estimate rules out."],
    credit && [
      "Measured",
      `${credit.text}. ${outcome.matches > 1 ? `The middle one of ${outcome.matches} results. ` : ""}${credit.conditions}`,
    ],
    perplexity && ["Perplexity", `${capitalised(perplexity.source)}.`],
    outcome.state !== "impossible" && [
      "Memory",
      `A node's ${digits(memberOf("device", entries.device, "memory_gb"))} GiB leave ${gigabytes(outcome.facts.usable_gb)} usable; a GB is a billion bytes.`,
    ],
    outcome.unbacked && ["Wider intervals", `No measurement backs ${outcome.unbacked}.`],
    outcome.runs &&
      (isRented || price >= 0) && ["Cost", `From ${basis}, ${electricity} electricity.`],
  ].flatMap((note) => (note ? element("p", {}, element("b", {}, `${note[0]}. `), note[1]) : []));
}

/** @param {Outcome} outcome */
function configurationName({ settings, entries }) {
  const split = settings.nodes > 1 ? `, ${SPLIT_MEMBERS[settings.split]}` : "";
  return (
    `${shortName(settings.model)} ${settings.quant} on ${settings.nodes > 1 ? `${settings.nodes}\u00a0×\u00a0` : ""}${labelOf(entries.device)}` +
    `${split}, ${tokenCount(settings.context)} tokens, ${counted(settings.users, "user")}`
  );
}

/**
 * On a phone the figures are out of sight while a slider moves, so three stay at the bottom.
 * @param {Outcome} outcome
 */
function showDock(outcome) {
  const cells = figureList()
    .slice(0, 3)
    .filter(({ name }) => Number.isFinite(shownValue(outcome, name)))
    .map(({ name, title, scale }) => {
      const mark = outcome.measurement?.figures[name] ? "" : "≈";
      const value = element("b", {}, mark + inUnits(shownValue(outcome, name), scale));
      return element("span", {}, value, title.replace(" for each user", ""));
    });
  const title = outcome.state === "slow" ? "Too slow" : STATE_TITLES[outcome.state];
  patch(byId("dock-figures"), element("strong", {}, title), ...cells);
}

/**
 * @param {Outcome} outcome
 * @param {Outcome | null} pinned
 */
function showFigures(outcome, pinned) {
  /** @type {(name: string, term: string, title: string, lines: (Node | string)[]) => Node} */
  const tile = (name, term, title, lines) =>
    element(
      "div",
      { class: "figure", id: name },
      element("h3", {}, termButton(term, title)),
      ...lines,
    );

  byId("pinned").hidden = !pinned;
  patch(byId("pinned-name"), pinned ? `Pinned: ${configurationName(pinned)}` : "");
  patch(
    byId("figures"),
    ...figureList().map((figure) =>
      tile(figure.name, figure.term, figure.title, [
        ...figureLines(figure, outcome),
        pinned ? figureVersus(figure, outcome, pinned) : "",
      ]),
    ),
    tile("perplexity", "perplexity", "Perplexity", perplexityLines(outcome, pinned)),
  );
  patch(
    byId("provenance"),
    element(
      "p",
      {},
      element("b", {}, "≈ "),
      "marks an estimate, with its 90% ",
      termButton("interval", "interval"),
      ".",
    ),
    ...provenanceOf(outcome),
  );
  showDock(outcome);
}
