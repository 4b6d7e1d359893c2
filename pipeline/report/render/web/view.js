// What the reader has chosen to see: the axes, the values held fixed, and the lines that follow from them.

const EACH = -2; // In place of a value's code: a line for each value.
const MOST_LINES = 24;
const DIVISORS = {
  1: () => 1,
  n: (n) => n,
  "n ln n": (n) => n * Math.log(n),
  "n²": (n) => n * n,
  "n² ln n": (n) => n * n * Math.log(n),
};

/** The code that the reader wants for each setting. It is kept while other choices leave no such cell. */
const wanted = new Map(data.settings.map((setting) => [setting, setting.held ?? EACH]));

function codesAmong(setting, rows) {
  const codes = new Set(rows.map((row) => setting.codes[row]));
  codes.delete(IGNORED);
  return [...codes].sort((a, b) => a - b);
}

/** Narrows the rows setting by setting, and offers only values that are left, so that a view is never empty. */
function slice(x) {
  let rows = allRows;
  const choices = [];
  for (const setting of data.settings.filter((each) => each !== x)) {
    const codes = codesAmong(setting, rows);
    if (codes.length === 0) continue;
    let code = wanted.get(setting);
    if (codes.length === 1 || (code !== EACH && !codes.includes(code))) code = codes.at(-1);
    if (code !== EACH) rows = rows.filter((row) => [code, IGNORED].includes(setting.codes[row]));
    choices.push({ setting, codes, code });
  }
  return { rows, choices };
}

function currentView() {
  const x = data.settings[control("x").value];
  const statistic = data.statistics[control("statistic").value];
  const divisor = statistic.is_time ? control("divisor").value : "1";
  const { rows, choices } = slice(x);
  const varied = choices.filter(({ code }) => code === EACH).map(({ setting }) => setting);
  const held = choices.filter(({ code }) => code !== EACH);

  function point(row) {
    const [value, low, high] = [statistic.value, statistic.low, statistic.high].map((name) =>
      name ? columns[name][row] / DIVISORS[divisor](columns.n[row]) : NaN,
    );
    return { row, code: x.codes[row], value, low, high, atLeast: isLowerEstimate(statistic, row) };
  }

  const groups = new Map();
  for (const row of rows) {
    const key = varied.map((setting) => setting.codes[row]).join();
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(point(row));
  }
  const lines = [...groups.values()].slice(0, MOST_LINES).map((points) => ({
    name: described(varied, points[0].row) || (varied.length > 0 ? "the others" : statistic.name),
    points: points.sort((a, b) => a.code - b.code),
  }));
  return {
    x,
    statistic,
    choices,
    lines,
    lineCount: groups.size,
    codes: codesAmong(x, rows),
    title: held.map(({ setting, code }) => named(setting, code)),
    yLabel: divisor === "1" ? statistic.name : `${statistic.name} / (${divisor})`,
  };
}

function showChoices(choices, redraw) {
  const form = explorer.querySelector(".held");
  const focused = form.contains(document.activeElement) ? document.activeElement.name : "";
  const labels = choices
    .filter(({ codes }) => codes.length > 1)
    .map(({ setting, codes, code }) => {
      const options = codes.map((each) => new Option(setting.shown[each], each));
      const name = `held-${data.settings.indexOf(setting)}`;
      const select = element("select", { name }, new Option("a line for each", EACH), ...options);
      select.value = code;
      select.onchange = () => {
        wanted.set(setting, Number(select.value));
        redraw();
      };
      return element("label", {}, setting.name, select);
    });
  form.replaceChildren(...labels);
  if (focused) control(focused)?.focus();
}

/** The lines that are not hidden, with the columns of the report's own figures. A limit is never a `value`. */
function downloadView(view) {
  const points = view.lines.filter((line) => !line.isHidden?.()).flatMap((line) => line.points);
  const settings = [...view.choices.map(({ setting }) => setting), view.x];
  downloadCsv("view.csv", [
    [...settings.map((setting) => setting.key), "statistic", "value", "low", "high", "at_least"],
    ...points.map(({ row, value, low, high, atLeast }) => [
      ...settings.map((setting) => typedValue(setting, row)),
      ...[view.yLabel, atLeast ? Infinity : value, low, high, atLeast ? value : NaN],
    ]),
  ]);
}
