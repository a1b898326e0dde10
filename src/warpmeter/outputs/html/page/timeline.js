// The timeline's controls: the choice of run, zooming, panning and a span's details.
(() => {
  const { above, unpack } = TimelineData, { draw, layOut, paint, duration, moment } = TimelineDrawing;
  const SHORTEST_NS = 200, NAME_WIDTH = 400;
  // How near to a span a pointer must be, and how far it may slip before that is a drag.
  const reach = (event) => (event.pointerType === "touch" ? 12 : 3);
  const section = document.getElementById("timeline");
  const packed = JSON.parse(document.getElementById("timeline-data").textContent);

  const named = (row, name) => (row.type !== "idle" ? name : name === "unseen" ? "unseen work" : `idle: ${name}`);

  function details(row, i) {
    const length = row.type === "step" ? row.number("duration", i) : row.end[i] - row.start[i];
    const time = `${duration(length)} at ${moment(row.start[i], 1e3)}`;
    if (row.type === "step") {
      const launches = row.number("launches", i);
      const verdict = row.kind(i) === "step" ? "steady" : "left out of the mean step";
      const kind = row.number("like", i) >= 0 ? `, of kind ${row.number("like", i)}` : "";
      return [row.label(i) + kind, time, `${launches.toLocaleString("en")} launch${launches === 1 ? "" : "es"}`, verdict];
    }
    if (row.type === "counter") {
      return [`${Number(row.heights[i].toPrecision(3))} ${row.unit}, sampled`, time, row.metric];
    }
    const text = (name) => row.text(name, i), bytes = row.number("bytes", i);
    const line = text("python_file") && `${text("python_file")}:${row.number("python_line", i)}`;
    return [
      named(row, text("name") ?? "").slice(0, NAME_WIDTH), time,
      bytes >= 0 && `${bytes.toLocaleString("en")} bytes`,
      ...["activity", "host_memory", "call", "nvtx", "operator", "module", "phase"].map(text), line,
    ].filter(Boolean);
  }

  async function start(panel, run) {
    const canvas = panel.querySelector("canvas"), tip = panel.querySelector(".tip");
    const rows = await unpack(run), [earliest, latest] = run.whole;
    let from, to, asked = false, chosen = null, isDragged = false;
    const pointers = new Map(), spanRows = rows.filter((row) => row.start?.length);

    function redraw() {
      if (asked) return;
      asked = true;
      requestAnimationFrame(() => {
        asked = false;
        draw(canvas, rows, from, to, chosen);
        Object.assign(canvas.dataset, { from, to });
        panel.querySelector("output").textContent = `${duration(to - from)} shown`;
      });
    }
    const isShown = ({ row, i }) => row.start[i] <= to && row.end[i] >= from;
    function show(opens, closes) {
      const length = Math.max(Math.min(closes - opens, latest - earliest), SHORTEST_NS);
      from = Math.max(Math.min((opens + closes - length) / 2, latest - length), earliest);
      to = from + length;
      choose(chosen && isShown(chosen) ? chosen : null);
    }
    function zoom(factor, around = (from + to) / 2) {
      factor = Math.max(factor, SHORTEST_NS / (to - from));
      show(around - (around - from) * factor, around + (to - around) * factor);
    }
    const pan = (share) => show(from + share * (to - from), to + share * (to - from));
    const frame = (row, i) => show(1.5 * row.start[i] - row.end[i] / 2, 1.5 * row.end[i] - row.start[i] / 2);

    const away = (row, i, time) => Math.max(row.start[i] - time, time - row.end[i], 0);
    function nearest(row, time) {
      const next = above(row.end, time);
      return { row, i: next === row.end.length || away(row, next - 1, time) < away(row, next, time) ? next - 1 : next };
    }
    function timeAt({ clientX }) {
      const { left, width } = layOut(canvas, rows);
      return from + ((clientX - canvas.getBoundingClientRect().left - left) / width) * (to - from);
    }
    function under(event) {
      const time = timeAt(event), within = timeAt({ clientX: event.clientX + reach(event) }) - time;
      const row = spanRows.find((each) => event.offsetY >= each.y && event.offsetY < each.y + each.room);
      const span = row && time >= from && nearest(row, time);
      return span && away(row, span.i, time) <= within ? span : null;
    }
    function describe(span) {
      if ((tip.hidden = !span)) return;
      const { row, i } = span, { left, width } = layOut(canvas, rows);
      tip.replaceChildren(...details(row, i).map((textContent) => Object.assign(document.createElement("div"), { textContent })));
      tip.style.left = "0";
      const at = left + (Math.max(row.start[i] - from, 0) / (to - from)) * width;
      tip.style.left = `${Math.max(0, Math.min(at, canvas.clientWidth - tip.offsetWidth))}px`;
      tip.style.top = `${row.y + row.room + 4}px`;
    }
    // The chosen span keeps its details until another is chosen, or it leaves the view.
    function choose(span) {
      chosen = span;
      if (span && !isShown(span)) return pan((span.row.start[span.i] - (from + to) / 2) / (to - from));
      describe(span);
      redraw();
    }
    function across(step) {
      const place = chosen ? spanRows.indexOf(chosen.row) + step : 0;
      const [opens, closes] = chosen ? [chosen.row.start[chosen.i], chosen.row.end[chosen.i]] : [from, to];
      if (spanRows[place]) choose(nearest(spanRows[place], (Math.max(opens, from) + Math.min(closes, to)) / 2));
      tip.scrollIntoView({ block: "nearest" });
    }
    function along(step) {
      if (!chosen) choose(nearest(spanRows.find((row) => row.type === "work"), (from + to) / 2));
      else if (chosen.i + step in chosen.row.start) choose({ row: chosen.row, i: chosen.i + step });
    }

    const actions = {
      in: () => zoom(0.5), out: () => zoom(2), left: () => pan(-0.2), right: () => pan(0.2),
      reset: () => show(...run.first), whole: () => show(earliest, latest),
      previous: () => along(-1), next: () => along(1),
    };
    const keys = {
      "+": actions.in, "=": actions.in, w: actions.in, "-": actions.out, s: actions.out, 0: actions.reset,
      a: actions.left, d: actions.right, ArrowUp: () => across(-1), ArrowDown: () => across(1),
      ArrowLeft: () => (chosen ? along(-1) : actions.left()), ArrowRight: () => (chosen ? along(1) : actions.right()),
      Enter: () => chosen && frame(chosen.row, chosen.i), Escape: () => choose(null),
    };
    for (const button of panel.querySelectorAll("[data-action]")) button.onclick = actions[button.dataset.action];
    canvas.onkeydown = (event) => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      keys[event.key]();
    };
    // The wheel scrolls the page, until the timeline is clicked.
    canvas.addEventListener("wheel", (event) => {
      const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
      if (!sideways && !event.ctrlKey && document.activeElement !== canvas) return;
      event.preventDefault();
      if (sideways) pan(event.deltaX / canvas.clientWidth);
      else zoom(2 ** (Math.max(-1, Math.min(1, event.deltaY / (event.ctrlKey ? 50 : 200)))), timeAt(event));
    }, { passive: false });
    canvas.onpointerdown = (event) => {
      isDragged = pointers.size > 0;
      pointers.set(event.pointerId, event.clientX);
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      const before = pointers.get(event.pointerId);
      if (before === undefined) return describe(under(event) ?? chosen);
      if (!(isDragged ||= Math.abs(event.clientX - before) > reach(event))) return;
      const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
      const gap = (clientX) => Math.max(Math.abs(clientX - other), reach(event));
      if (other === undefined) pan((before - event.clientX) / layOut(canvas, rows).width);
      else zoom(gap(before) / gap(event.clientX), timeAt({ clientX: other }));
      pointers.set(event.pointerId, event.clientX);
    };
    canvas.onpointerup = (event) => isDragged || choose(under(event));
    canvas.onlostpointercapture = (event) => pointers.delete(event.pointerId);
    canvas.onpointerleave = () => describe(chosen);
    canvas.ondblclick = (event) => (chosen ? frame(chosen.row, chosen.i) : zoom(0.25, timeAt(event)));

    const longest = new Map();
    for (const row of rows.filter((each) => ["step", "work", "idle"].includes(each.type))) {
      for (const { kind, longest: i } of row.layers) {
        const length = row.end[i] - row.start[i];
        if (!(longest.get(kind)?.length >= length)) longest.set(kind, { row, i, length });
      }
    }
    for (const [kind, { row, i }] of longest) {
      const textContent = named(row, kind);
      const button = Object.assign(document.createElement("button"), { textContent, title: "Show the longest" });
      button.style.setProperty("--swatch", paint(`span-${kind}`));
      button.onclick = () => (frame(row, i), choose({ row, i }));
      panel.querySelector(".legend").append(button);
    }

    new ResizeObserver(redraw).observe(canvas);
    document.addEventListener("themechange", redraw);
    actions.reset();
  }

  const started = new Set();
  function choosePanel(position) {
    section.querySelectorAll(".timeline").forEach((panel, i) => {
      panel.hidden = i !== position;
      if (panel.hidden || started.has(i)) return;
      started.add(i);
      start(panel, packed[i]);
    });
  }
  section.querySelector("select")?.addEventListener("change", (event) => choosePanel(event.target.selectedIndex));
  choosePanel(0);
})();
