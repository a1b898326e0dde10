// Draws the charts from the page's JSON.
"use strict";

const data = JSON.parse(document.getElementById("chart-data").textContent);
const color = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const OTHER_COLORS = ["#2a9d6a", "#9b5de5", "#d6456f", "#17a2b8", "#b08900", "#7d8597"];
const narrow = matchMedia("(max-width: 640px)");
// More lines than this hide each other. The rest wait in the legend.
const LINES_SHOWN = 12;

// Plotly reads tags in its labels, and C++ names are full of angle brackets.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 5 });

function draw(box, traces, { xaxis, yaxis, ...layout }) {
  const axis = { gridcolor: color("rule"), zeroline: false, automargin: true, exponentformat: "SI" };
  return Plotly.react(
    box.querySelector(".plot"),
    traces,
    {
      font: { color: color("faint"), family: getComputedStyle(document.body).fontFamily },
      paper_bgcolor: color("panel"),
      plot_bgcolor: color("panel"),
      colorway: [color("accent"), color("target"), ...OTHER_COLORS],
      margin: { l: narrow.matches ? 40 : 70, r: 10, t: 24, b: 44 },
      // On a phone the legend goes below, and a finger scrolls the page.
      legend: narrow.matches ? { orientation: "h", yref: "container", y: 0, yanchor: "bottom" } : {},
      dragmode: !narrow.matches && "zoom",
      hovermode: "closest",
      showlegend: true,
      xaxis: { ...axis, ...xaxis },
      yaxis: { ...axis, ...yaxis },
      ...layout,
    },
    {
      responsive: true,
      displaylogo: false,
      modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
    },
  );
}

function whenLookChanges(redraw) {
  document.addEventListener("themechange", redraw);
  narrow.addEventListener("change", redraw);
}

function menu(box, label, onChange) {
  const holder = document.createElement("label");
  const select = document.createElement("select");
  select.setAttribute("aria-label", label);
  holder.append(`${label} `, select);
  box.querySelector(".tools").append(holder);
  select.addEventListener("change", onChange);
  select.fill = (names) => {
    select.replaceChildren(...names.map((name) => new Option(name)));
    holder.hidden = names.length < 2;
  };
  return select;
}

function roofTraces(device, tone, dash, [left, right]) {
  return Object.entries(device.roofs).map(([kind, peak], index) => ({
    x: [left, peak / device.bandwidth, right],
    y: [left * device.bandwidth, peak, peak],
    mode: "lines",
    name: `${plain(device.name)} roofs`,
    legendgroup: dash,
    showlegend: index === 0,
    line: { color: tone, width: 1.5, dash },
    hoverinfo: "text",
    hovertext: `${plain(device.name)}: ${kind} ${figure(peak / 1e12)} TFLOP/s, DRAM ${figure(device.bandwidth / 1e12)} TB/s`,
  }));
}

function pointTrace(name, points, longest, projected) {
  const rate = (point) => point.rate * (projected ? point.speedup : 1);
  const [tone, shape] = projected ? [color("target"), "diamond"] : [color("accent"), "circle"];
  return {
    x: points.map((point) => point.intensity),
    y: points.map(rate),
    customdata: points.map((point) => point.row),
    mode: "markers",
    name: plain(name),
    marker: {
      color: tone,
      opacity: 0.8,
      line: { color: tone, width: 2 },
      size: points.map((point) => (projected ? 0.6 : 1) * (8 + 14 * Math.sqrt(point.time / longest))),
      symbol: points.map((point) => (point.estimated ? `${shape}-open` : shape)),
    },
    hoverinfo: "text",
    hovertext: points.map((point) =>
      [
        `<b>${plain(point.name)}</b>`,
        plain(`${point.cell} on ${name}`),
        `${point.estimated ? "at most " : ""}${figure(rate(point) / 1e9)} GFLOP/s at ${figure(point.intensity)} FLOP/B`,
        point.note,
      ].join("<br>"),
    ),
  };
}

// Each label lies along its own roof. Roofs that coincide share one.
function roofLabels(device) {
  const labels = new Map();
  for (const [kind, peak] of Object.entries(device.roofs)) {
    labels.set(peak, labels.has(peak) ? `${labels.get(peak)}, ${kind}` : kind);
  }
  return [...labels].map(([peak, text]) => ({
    text,
    xref: "paper",
    x: 1,
    y: Math.log10(peak),
    xanchor: "right",
    yanchor: "middle",
    bgcolor: color("panel"),
    borderpad: 0,
    font: { size: 10, color: color("accent") },
    showarrow: false,
  }));
}

function pointLabel({ name, intensity, rate }) {
  const [x, y] = [intensity, rate].map(Math.log10);
  return { text: plain(name), x, y, ax: 0, ay: 44, arrowhead: 2, arrowcolor: color("ink"), font: { color: color("ink") } };
}

function drawRoofline(box, { source, target, points }, marked) {
  const devices = target ? [source, target] : [source];
  const ridges = devices.flatMap((one) => Object.values(one.roofs).map((peak) => peak / one.bandwidth));
  const xs = [...points.map((point) => point.intensity), ...ridges];
  const span = [Math.min(...xs) / 3, Math.max(...xs) * 8];
  const longest = Math.max(...points.map((point) => point.time));
  const traces = [
    ...roofTraces(source, color("accent"), "solid", span),
    pointTrace(source.name, points, longest, false),
  ];
  if (target) {
    const moved = points.filter((point) => point.speedup);
    traces.push(
      ...roofTraces(target, color("target"), "dash", span),
      pointTrace(`${target.name}, projected`, moved, longest, true),
    );
  }
  return draw(box, traces, {
    xaxis: { type: "log", dtick: 1, range: span.map(Math.log10), exponentformat: "none", title: { text: "FLOP per DRAM byte" } },
    yaxis: { type: "log", dtick: 1, tickformat: "~s", title: { text: "FLOP/s" } },
    annotations: [...roofLabels(source), ...points.filter((point) => point.row === marked).map(pointLabel)],
  });
}

async function roofline(box, charts) {
  let marked;
  const redraw = () => drawRoofline(box, charts[select.selectedIndex], marked);
  const select = menu(box, "Devices", redraw);
  select.fill(charts.map(({ source, target }) => source.name + (target ? ` to ${target.name}` : "")));
  whenLookChanges(redraw);
  box.addEventListener("reveal", ({ detail }) => {
    marked = detail;
    const hasIt = (chart) => chart.points.some((point) => point.row === marked);
    if (!hasIt(charts[select.selectedIndex])) select.selectedIndex = charts.findIndex(hasIt);
    redraw();
    box.scrollIntoView({ block: "center" });
  });
  const plot = await redraw();
  plot.on("plotly_click", ({ points: [{ customdata: detail }] }) => {
    if (detail === undefined) return;
    document.getElementById("table-kernels").dispatchEvent(new CustomEvent("reveal", { detail }));
  });
}

function drawTrend(box, chart, metric) {
  const points = chart.points.filter((point) => point.metric === metric);
  const severalCells = new Set(points.map((point) => point.cell)).size > 1;
  const lines = new Map();
  for (const point of points) {
    const name = severalCells ? `${point.kernel} (${point.cell})` : point.kernel;
    lines.set(name, (lines.get(name) ?? new Map()).set(point.x, point));
  }
  const isTime = metric === "duration" || metric === "total";
  const scale = isTime ? 1e-9 : 1;
  const traces = [...lines].map(([name, line], index) => {
    const along = (value) => chart.ticks.map((tick) => (line.has(tick) ? value(line.get(tick)) : null));
    return {
      name: plain(name),
      x: chart.ticks.map(plain),
      y: along((point) => point.y * scale),
      error_y: {
        array: along((point) => (point.runs > 1 ? (point.high - point.y) * scale : null)),
        arrayminus: along((point) => (point.runs > 1 ? (point.y - point.low) * scale : null)),
        thickness: 1.2,
      },
      mode: "lines+markers",
      marker: { size: 8, symbol: along((point) => (point.note ? "circle-open" : "circle")) },
      visible: index < LINES_SHOWN || "legendonly",
      hoverinfo: "text",
      hovertext: along((point) =>
        [`<b>${plain(name)}</b>`, `${figure(point.y)}${isTime ? " ns" : ""}, runs: ${point.runs}`, plain(point.note)].join("<br>"),
      ),
    };
  });
  const label = { total: "time of all kernels", duration: "time per launch" }[metric] ?? metric;
  draw(box, traces, {
    xaxis: {
      type: "category",
      categoryarray: chart.ticks.map(plain),
      range: [-0.5, chart.ticks.length - 0.5],
      title: { text: plain(chart.axis) },
    },
    yaxis: { rangemode: "tozero", ticksuffix: isTime ? "s" : "", title: { text: plain(label) } },
  });
}

function trend(box, charts) {
  const redraw = () => drawTrend(box, charts[which.selectedIndex], metric.value);
  const choose = () => {
    metric.fill(charts[which.selectedIndex].metrics);
    redraw();
  };
  const which = menu(box, "Parameter", choose);
  const metric = menu(box, "Quantity", redraw);
  whenLookChanges(redraw);
  which.fill(charts.map((chart) => chart.title));
  choose();
}

function sharedMemory(box, { kernels, sources }) {
  const places = kernels.map((_, index) => index);
  box.querySelector(".plot").style.height = `${130 + 28 * kernels.length}px`;
  const traces = Object.entries(sources).map(([name, x]) => ({
    name, x, y: places, type: "bar", orientation: "h", hoverinfo: "x+name",
  }));
  const redraw = () =>
    draw(box, traces, {
      barmode: "stack",
      xaxis: { ticksuffix: "B" },
      yaxis: { tickvals: places, ticktext: kernels.map(plain), autorange: "reversed", showgrid: false },
    });
  whenLookChanges(redraw);
  redraw();
}

function ranks(box, { ranks, steps, late }) {
  box.querySelector(".plot").style.height = `${90 + Math.min(24 * ranks.length, 512)}px`;
  const redraw = () =>
    draw(
      box,
      [{
        type: "heatmap", x: steps, y: ranks, z: late, zmid: 0, showlegend: false,
        colorscale: [[0, color("accent")], [0.5, color("panel")], [1, color("bad")]],
        colorbar: { ticksuffix: " ms", thickness: 12, outlinewidth: 0 },
        hovertemplate: "%{y}, step %{x}: %{z} ms late<extra></extra>",
      }],
      {
        xaxis: { type: "category", showgrid: false, title: { text: "step" } },
        yaxis: { type: "category", showgrid: false, autorange: "reversed" },
      },
    );
  whenLookChanges(redraw);
  redraw();
}

for (const [name, show] of Object.entries({ roofline, ranks, sweep: trend, history: trend, shared: sharedMemory })) {
  const box = document.getElementById(`chart-${name}`);
  if (box) show(box, data[name]);
}
