// The table of all cells, which can be sorted and filtered.

const PAGE = 100;
const RELATIONS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "=": (a, b) => a === b,
};

// A column gives a row's entry as `text` to read, as `raw` for files and conditions, and as a `rank` to sort by.
function columnOfSetting(setting) {
  return {
    key: setting.key,
    name: setting.name,
    text: (row) => shownValue(setting, row),
    raw: (row) => typedValue(setting, row),
    rank: (row) => (setting.codes[row] === IGNORED ? NaN : setting.codes[row]),
    isWords: true,
  };
}

function columnOfNumbers(key, name, values, atLeast = () => false) {
  const raw = (row) => values[row];
  return { key, name, text: (row) => speltEstimate(values[row], atLeast(row)), raw, rank: raw, atLeast };
}

function columnsOfStatistic(statistic) {
  const { key, name, value, low, high, band } = statistic;
  const main = columnOfNumbers(key, name, columns[value], (row) => isLowerEstimate(statistic, row));
  if (!band) return [main];
  return [
    main,
    columnOfNumbers(`${key}_low`, `${band} from`, columns[low]),
    columnOfNumbers(`${key}_high`, "to", columns[high]),
  ];
}

const cellColumns = [
  ...[algorithm, problem, ...parameters].map(columnOfSetting),
  columnOfNumbers("runs", "runs", columns.runs),
  columnOfNumbers("solved", "solved", columns.solved),
  ...data.statistics.flatMap(columnsOfStatistic),
  ...(data.verdict.labels.length > 0 ? [columnOfSetting(data.verdict)] : []),
  ...(data.engine.labels.length > 1 ? [columnOfSetting(data.engine)] : []),
];
const order = { column: null, sign: 1 };

/** A word has to occur among a row's settings, verdict or engine. A condition compares one column. */
function testOf(word) {
  const [, name, relation, wantedText] = word.match(/^(.+?)(<=|>=|<|>|=)(.+)$/) ?? [];
  const column = cellColumns.find((each) => [each.key, each.name].some((own) => own.toLowerCase() === name));
  const spellings = (each, row) => [each.text(row), String(each.raw(row))].map((text) => text.toLowerCase());
  if (!column) {
    const searched = cellColumns.filter((each) => each.isWords);
    return (row) => searched.some((each) => spellings(each, row).some((text) => text.includes(word)));
  }
  const limit = Number(wantedText.replaceAll(",", ""));
  if (Number.isNaN(limit)) return (row) => relation === "=" && spellings(column, row).includes(wantedText);
  return (row) => column.raw(row) !== "" && RELATIONS[relation](Number(column.raw(row)), limit);
}

function chosenCells() {
  const words = control("filter").value.toLowerCase().replace(/\s*([<>=]+)\s*/g, "$1").split(/\s+/);
  const tests = words.filter(Boolean).map(testOf);
  const rows = allRows.filter((row) => tests.every((test) => test(row)));
  if (!order.column) return rows;
  const { rank } = order.column;
  // Rows without a value come last in either direction.
  const lacks = (row) => Number.isNaN(rank(row));
  return rows.sort((a, b) => lacks(a) - lacks(b) || order.sign * (rank(a) - rank(b)) || 0);
}

function classOf(index) {
  if (index > 0 && index < data.settings.length) return "label";
  return cellColumns[index].isWords ? "" : "r";
}

function showCells(most = PAGE) {
  const rows = chosenCells();
  const lines = rows.slice(0, most).map((row) => {
    const entries = cellColumns.map(({ text }, i) =>
      element(i === 0 ? "th" : "td", { className: classOf(i) }, text(row)),
    );
    entries[0].dataset.labels = described([problem, ...parameters], row);
    return element("tr", {}, ...entries);
  });
  explorer.querySelector(".cells tbody").replaceChildren(...lines);
  explorer.querySelector(".cells-note").textContent =
    `${spelt(rows.length)} of ${spelt(data.rows)} rows match` + (rows.length > most ? `; ${most} are shown.` : ".");
  control("more").hidden = rows.length <= most;
  control("more").onclick = () => showCells(2 * most);
  fitTable(explorer.querySelector(".scroll"));
}

function heading(column, index) {
  const made = element("th", { className: classOf(index), scope: "col" });
  const onclick = () => {
    Object.assign(order, { column, sign: order.column === column ? -order.sign : 1 });
    explorer.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
    made.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
    showCells();
  };
  made.append(element("button", { type: "button", title: `Sort by ${column.key}`, onclick }, column.name));
  return made;
}

/** A lower estimate must not pass for the value itself, so each column that has one is followed by a flag. */
function downloadCells() {
  const rows = chosenCells();
  const written = cellColumns.flatMap((column) =>
    column.atLeast && rows.some(column.atLeast)
      ? [column, { key: `${column.key}_is_lower_estimate`, raw: column.atLeast }]
      : [column],
  );
  const lines = rows.map((row) => written.map(({ raw }) => raw(row)));
  downloadCsv("cells.csv", [written.map(({ key }) => key), ...lines]);
}

function startCells() {
  explorer.querySelector(".cells thead").append(element("tr", {}, ...cellColumns.map(heading)));
  control("filter").oninput = () => showCells();
  control("cells-csv").onclick = downloadCells;
  showCells();
}

startCells();
