// Unpacks what outputs/html/timeline/packing.py packed, into rows that can be searched by time.
const TimelineData = (() => {
  // The position of the first of the ascending values that is above `limit`.
  function above(values, limit) {
    let low = 0, high = values.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (values[middle] > limit) high = middle; else low = middle + 1;
    }
    return low;
  }

  function numberAt(bytes, [offset, count, width], index) {
    let folded = 0;
    for (let plane = width - 1; plane >= 0; plane--) {
      folded = folded * 256 + bytes[offset + plane * count + index];
    }
    return width && bytes[offset + index] & 1 ? -(folded + 1) / 2 : folded / 2;
  }

  function numbers(bytes, where) {
    const values = new Float64Array(where[1]);
    for (let i = 0; i < values.length; i++) values[i] = numberAt(bytes, where, i);
    return values;
  }

  function readTimes(bytes, row) {
    const start = numbers(bytes, row.pause), end = numbers(bytes, row.duration);
    for (let i = 0, last = 0; i < start.length; i++) last = end[i] += start[i] += last;
    return { start, end };
  }

  function anchored(bytes, [steps, offsets], lists) {
    const anchors = new Float64Array(lists.reduce((sum, list) => sum + list.length, 0));
    lists.reduce((at, list) => (anchors.set(list, at), at + list.length), 0);
    if (lists.length > 1) anchors.sort();
    const times = numbers(bytes, offsets);
    for (let i = 0, at = 0; i < times.length; i++) {
      times[i] += anchors[(at += numberAt(bytes, steps, i))];
    }
    return times;
  }

  // For each colour, its spans and their running total, which tells any pixel's cover at once.
  function layers(row, kinds, texts) {
    const counts = new Map();
    for (const kind of kinds) counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return [...counts].sort((a, b) => a[0] - b[0]).map(([kind, count]) => {
      const end = new Float64Array(count), total = new Float64Array(count + 1);
      let longest = -1, most = -1;
      for (let i = 0, own = 0; i < kinds.length; i++) {
        if (kinds[i] !== kind) continue;
        const duration = row.end[i] - row.start[i];
        if (duration > most) [longest, most] = [i, duration];
        end[own] = row.end[i];
        total[own + 1] = total[own++] + duration;
      }
      const coveredUntil = (time) => {
        const next = above(end, time);
        return next === count ? total[count] : Math.max(total[next], total[next + 1] - end[next] + time);
      };
      return { kind: texts[kind - 1] ?? row.type, longest, coveredUntil };
    });
  }

  // The mean height between two moments, over the time that samples cover. NaN if they cover none.
  function means({ start, end, heights }) {
    const area = new Float64Array(end.length + 1), time = new Float64Array(end.length + 1);
    for (let i = 0; i < end.length; i++) {
      time[i + 1] = time[i] + end[i] - start[i];
      area[i + 1] = area[i] + (end[i] - start[i]) * heights[i];
    }
    const until = (moment) => {
      const i = above(end, moment), part = i < end.length ? Math.max(moment - start[i], 0) : 0;
      return [area[i] + (part && part * heights[i]), time[i] + part];
    };
    return (opens, closes) => {
      const [before, after] = [until(opens), until(closes)];
      return (after[0] - before[0]) / (after[1] - before[1]);
    };
  }

  async function unpack(packed) {
    const bytes = await inflate(packed.bytes);
    const { rows, texts, labels } = JSON.parse(new TextDecoder().decode(bytes.subarray(packed.description)));
    let work = [];
    for (const row of rows) {
      if (row.type === "heading") { work = []; continue; }
      Object.assign(row, row.type !== "idle" ? readTimes(bytes, row) : {
        start: anchored(bytes, row.start, work.map((each) => each.end)),
        end: anchored(bytes, row.end, work.map((each) => each.start)),
      });
      if (row.type === "work") work.push(row);
      if (row.type === "counter") {
        row.heights = numbers(bytes, row.height).map((steps) => steps * row.step);
        row.mean = means(row);
        row.top = row.heights.reduce((top, height) => Math.max(top, height), 0);
        continue;
      }
      row.number = (name, i) => (row.columns[name] ? numberAt(bytes, row.columns[name], i) - 1 : -1);
      row.text = (name, i) => texts[row.number(name, i)];
      row.label = (i) => labels[row.number("name", i)] ?? row.text("name", i) ?? "";
      if (row.type === "step") row.label = (i) => `step ${row.number("step", i)}`;
      const coloured = { work: "kind", step: "kind", idle: "name" }[row.type];
      row.kind = (i) => row.text(coloured, i) ?? row.type;
      const kinds = coloured ? numbers(bytes, row.columns[coloured]) : new Uint8Array(row.start.length);
      row.layers = layers(row, kinds, texts);
    }
    return rows;
  }

  return { above, unpack };
})();
