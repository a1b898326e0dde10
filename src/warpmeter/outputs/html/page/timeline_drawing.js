// Draws a timeline's rows on a canvas. The work depends on its width, and not on their length.
const TimelineDrawing = (() => {
  const { above } = TimelineData;
  const HEIGHTS = { heading: 24, counter: 40, work: 22, idle: 22, step: 18, range: 18, python: 18, call: 18 };
  const AXIS = 22, NARROW = 520, TICK_ROOM = 100, LABEL_FROM = 28, CHARACTER = 6.7;
  const UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "us"], [1, "ns"]];

  const unitOf = (ns) => UNITS.find(([size]) => Math.abs(ns) >= size) ?? UNITS.at(-1);
  function duration(ns) {
    const [size, unit] = unitOf(ns);
    return `${Number((ns / size).toPrecision(4))} ${unit}`;
  }
  // With enough digits to tell moments `step` apart.
  function moment(ns, step, largest = ns) {
    const [size, unit] = unitOf(Math.max(Math.abs(largest), step));
    return `${(ns / size).toFixed(Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9)))} ${unit}`;
  }

  const paint = (name) => `var(--${CSS.escape(name.replaceAll(" ", "-"))}, var(--span-kernel))`;

  function layOut(canvas, rows) {
    const width = canvas.clientWidth, left = width < NARROW ? 76 : 104;
    let height = AXIS;
    for (const row of rows) height += (row.y = height, row.room = HEIGHTS[row.type]);
    return { left, width: width - left, height };
  }

  function draw(canvas, rows, from, to, chosen) {
    const { left, width, height } = layOut(canvas, rows), scale = devicePixelRatio;
    if (width <= 0) return;
    canvas.style.height = `${height}px`;
    [canvas.width, canvas.height] = [(left + width) * scale, height * scale];
    // A canvas knows no CSS variables, so the style sheet's colours are read off the element.
    const style = getComputedStyle(canvas), colours = {};
    const colour = (name) => (colours[name] ??= ((canvas.style.color = paint(name)), style.color));
    const pen = canvas.getContext("2d");
    pen.scale(scale, scale);
    pen.font = `11px ${style.getPropertyValue("--mono")}`;
    pen.textBaseline = "middle";
    const perPixel = (to - from) / width;
    const x = (time) => left + Math.min(Math.max((time - from) / perPixel, 0), width);
    const write = (text, at, y, room, ink) => {
      const fit = Math.floor(room / CHARACTER);
      pen.fillStyle = colour(ink);
      pen.fillText(text.length > fit ? `${text.slice(0, fit - 1)}…` : text, at, y);
    };

    function axis() {
      const rough = perPixel * TICK_ROOM, power = 10 ** Math.floor(Math.log10(rough));
      const step = Math.max(1, [1, 2, 5, 10].find((n) => n * power >= rough * 0.8) * power);
      for (let tick = Math.ceil(from / step); tick * step < to; tick++) {
        const text = moment(tick * step, step, Math.max(-from, to)), at = Math.round(x(tick * step));
        pen.fillStyle = colour("rule");
        pen.fillRect(at, 4, 1, height);
        if (at + 4 + text.length * CHARACTER <= left + width) write(text, at + 4, 11, 999, "faint");
      }
    }

    // Each pixel is filled as far as spans cover it.
    function cover(row) {
      const filled = new Float64Array(width), room = row.room - 2;
      for (const layer of row.layers) {
        pen.fillStyle = colour(`span-${layer.kind}`);
        for (let i = 0, before = layer.coveredUntil(from); i < width; i++) {
          const until = layer.coveredUntil(from + (i + 1) * perPixel);
          const part = ((until - before) / perPixel) * room;
          if (part > 0) pen.fillRect(left + i, row.y + room - (filled[i] += part), 1, Math.max(part, 0.5));
          before = until;
        }
      }
    }

    function span(row, i) {
      const at = x(row.start[i]), long = x(row.end[i]) - at;
      pen.fillStyle = colour(`span-${row.kind(i)}`);
      pen.fillRect(at, row.y, long > 3 ? long - 0.5 : Math.max(long, 0.5), row.room - 2);
      if (long < LABEL_FROM) return;
      const ink = onDevice(row) ? "span-ink" : "ink";
      write(row.label(i), at + 3, row.y + row.room / 2 - 1, long - 5, ink);
    }

    // Among too many spans to draw, those with room for a label are found by probing.
    function longSpans(row) {
      for (let at = 0, drawn = -1; at < width; at += LABEL_FROM) {
        const i = above(row.end, from + at * perPixel);
        if (i > drawn && x(row.end[i]) - x(row.start[i]) >= LABEL_FROM) span(row, (drawn = i));
      }
    }

    function counter(row) {
      const room = row.room - 4;
      pen.fillStyle = colour("span-counter");
      for (let i = 0; i < width; i++) {
        const mean = row.mean(from + i * perPixel, from + (i + 1) * perPixel);
        const part = Math.max((mean / (row.top || 1)) * room, 1);
        if (Number.isFinite(mean)) pen.fillRect(left + i, row.y + 2 + room - part, 1, part);
      }
      write(`${Number(row.top.toPrecision(3))} ${row.unit}`, 0, row.y + 26, left - 2, "faint");
    }

    // A line down the device's rows where each step starts, while the steps are far enough apart.
    function stepEdges(row) {
      const [first, last] = [above(row.start, from), above(row.start, to)];
      const bottom = rows.find((each) => each.type === "heading" && each.y > row.y)?.y ?? height;
      pen.fillStyle = colour("span-edge");
      for (let i = first; i < last && (last - first) * LABEL_FROM < width; i++) {
        pen.fillRect(Math.round(x(row.start[i])), row.y, 1, bottom - row.y);
      }
    }

    function outline({ row, i }) {
      const at = x(row.start[i]);
      Object.assign(pen, { strokeStyle: colour("ink"), lineWidth: 2 });
      pen.strokeRect(at, row.y, Math.max(x(row.end[i]) - at, 1), row.room - 2);
    }

    // A device's rows are drawn alike, or a sparse one would look busier than a crowded one.
    const isCrowded = (row) => above(row.start, to) - above(row.end, from) > width;
    const onDevice = (row) => row.type === "work" || row.type === "idle";
    const devicesCrowded = rows.filter(onDevice).some(isCrowded);
    axis();
    for (const row of rows) {
      const heading = row.type === "heading";
      write(row.title, 0, row.y + (heading ? 14 : 10), heading ? width : left - 2, heading ? "ink" : "faint");
      if (heading) {
        pen.fillStyle = colour("rule");
        pen.fillRect(0, row.y + 2, left + width, 1);
      } else if (row.type === "counter") counter(row);
      else if (onDevice(row) ? devicesCrowded : isCrowded(row)) {
        cover(row);
        longSpans(row);
      } else for (let i = above(row.end, from); row.start[i] <= to; i++) span(row, i);
    }
    rows.filter((row) => row.type === "step").forEach(stepEdges);
    if (chosen) outline(chosen);
  }

  return { draw, layOut, paint, duration, moment };
})();
