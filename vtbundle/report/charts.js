// The measures over time, the area function, and the marks under the slider.
const GREY = "#9aa4b2", RULE = "#2e3642", AMBER = "#ffb020", MARGIN = 38, ROW = 64;
const areas = decode(data.area, Float32Array), stations = areas.length / data.count;
const loudness = data.loudness && decode(data.loudness, Uint8Array);
let view = { start: 0, span: 1 };

function sized(id, height) {
  const chart = byId(id), ratio = devicePixelRatio;
  if (height) chart.style.height = `${height}px`;
  const size = [chart.clientWidth, chart.clientHeight];
  [chart.width, chart.height] = size.map((side) => Math.round(side * ratio));
  const ink = chart.getContext("2d");
  ink.scale(ratio, ratio);
  Object.assign(ink, { font: "12px system-ui", lineJoin: "round" });
  return [ink, ...size];
}

function box(ink, colour, ...place) {
  ink.fillStyle = colour;
  ink.fillRect(...place);
}

function write(ink, words, x, y, colour = GREY, textAlign = "left") {
  Object.assign(ink, { fillStyle: colour, textAlign }).fillText(words, x, y);
}

function ticks(start, end, most) {
  const unit = 10 ** Math.floor(Math.log10((end - start) / most));
  const step = unit * [1, 2, 5, 10].find((n) => (end - start) / (n * unit) <= most), values = [];
  for (let n = Math.ceil(start / step); n * step <= end; n++) values.push(Number((n * step).toPrecision(8)));
  return values;
}

function drawCurve(ink, measure, frame, x, y, width) {
  const [first, last] = [frameAt(view.start), Math.min(frameAt(view.start + view.span) + 1, data.count - 1)];
  const [low, high] = measure.range, level = (value) => y + ROW - 6 - ((value - low) / (high - low)) * (ROW - 22);
  for (const [start, end] of measure.closures) {
    box(ink, `${measure.colour}38`, x(timeOf(start)) - 1, y + 16, x(timeOf(end)) - x(timeOf(start)) + 2, ROW - 22);
  }
  box(ink, RULE, MARGIN, y + ROW - 6, width, 1);
  const half = Math.max(1, (x(timeOf(data.count - 1) / (data.count - 1)) - x(0)) / 2);
  for (let i = first; i <= last; i++) {
    if (inDoubt(measure, i)) box(ink, AMBER, x(timeOf(i)) - half, y + ROW - 5, 2 * half + 0.5, 4);
  }
  ink.beginPath();
  for (let i = first; i <= last; i++) {
    const joined = i > first && !Number.isNaN(measure.values[i - 1]);
    ink[joined ? "lineTo" : "moveTo"](x(timeOf(i)), level(measure.values[i]));
  }
  Object.assign(ink, { strokeStyle: measure.colour, lineWidth: 1.6 }).stroke();
  ink.clearRect(0, y, MARGIN, ROW);
  for (const value of measure.range) write(ink, value, MARGIN - 6, level(value) + 4, GREY, "right");
  write(ink, `${measure.name}  ${worded(measure, frame)}`, MARGIN + 4, y + 12, measure.colour);
}

function drawTier(ink, tier, x, y, width) {
  for (const [start, end, words] of tier) {
    const from = Math.max(x(start), MARGIN), to = Math.min(x(end), width);
    if (to <= from) continue;
    box(ink, "#2b3340", from + 0.5, y + 1, to - from - 1, 20);
    if (ink.measureText(words).width < to - from) write(ink, words, (from + to) / 2, y + 15, "#e6e9ee", "center");
  }
}

function drawSound(ink, width) {
  const perPixel = view.span / (width - MARGIN) / data.loudnessStep;
  for (let i = 0; i < width - MARGIN; i++) {
    const from = view.start / data.loudnessStep + i * perPixel;
    const level = loudness.subarray(from, from + perPixel + 1).reduce((a, b) => Math.max(a, b), 0) / 14;
    box(ink, "#6f7c90", MARGIN + i, 20 - level, 1, 2 * level + 0.5);
  }
}

// The view stays put while the cursor is inside it, so that dragging does not move the curves.
function drawCurves(frame) {
  const curves = shown(), now = timeOf(frame), end = timeOf(data.count - 1);
  const span = Math.min(Number(byId("span").value), end) || 1;
  if (span !== view.span || now < view.start || now > view.start + span) {
    view = { span, start: Math.max(0, Math.min(now - 0.1 * span, end - span)) };
  }
  let y = loudness ? 42 : 0;
  const [ink, width, height] = sized("curves", y + 22 * data.tiers.length + ROW * curves.length + 16);
  const x = (time) => MARGIN + ((time - view.start) / span) * (width - MARGIN - 1);
  if (loudness) drawSound(ink, width);
  for (const tier of data.tiers) drawTier(ink, tier, x, (y += 22) - 22, width);
  for (const measure of curves) drawCurve(ink, measure, frame, x, (y += ROW) - ROW, width);
  const rate = data.times ? 1 : 25;
  for (const tick of ticks(view.start * rate, (view.start + span) * rate, 8)) {
    const at = x(tick / rate);
    write(ink, data.times ? `${tick} s` : tick, at, height - 3, GREY, at > width - 20 ? "right" : "center");
  }
  box(ink, "#fff", x(now) - 0.5, 0, 1, height - 18);
}

function timeUnder(event) {
  const share = (event.offsetX - MARGIN) / (byId("curves").clientWidth - MARGIN - 1);
  return view.start + Math.min(Math.max(share, 0), 1) * view.span;
}

function drawArea(frame) {
  const [ink, width, height] = sized("area"), floor = height - 18;
  const length = data.measures.find((measure) => measure.name === "tract length"), longest = length.range[1];
  const x = (distance) => MARGIN + (distance / longest) * (width - MARGIN - 8);
  const y = (area) => floor - (Math.min(area, data.mostArea) / data.mostArea) * (floor - 16);
  for (const tick of ticks(0, data.mostArea, 4)) {
    box(ink, RULE, MARGIN, y(tick), width, 1);
    write(ink, tick, MARGIN - 6, y(tick) + 4, GREY, "right");
  }
  write(ink, `${data.unit}²`, 0, 9);
  for (const tick of ticks(0, 0.7 * longest, 6)) write(ink, tick, x(tick), height - 3, GREY, "center");
  write(ink, `${data.unit} from larynx to lips`, width, height - 3, GREY, "right");
  if (Number.isNaN(length.values[frame])) return;
  ink.beginPath();
  areas.subarray(frame * stations, (frame + 1) * stations)
    .forEach((area, i) => ink.lineTo(x((length.values[frame] * i) / (stations - 1)), y(area)));
  Object.assign(ink, { strokeStyle: inDoubt(length, frame) ? AMBER : "#7fb0ff", fillStyle: "#5b93ff40", lineWidth: 2 }).stroke();
  ink.lineTo(x(length.values[frame]), floor);
  ink.lineTo(x(0), floor);
  ink.fill();
}

function drawMarks() {
  const [ink, width, height] = sized("marks");
  for (const [frames, colour] of [[untraced, "#596273"], [doubtful, AMBER]]) {
    for (const i of frames) box(ink, colour, (i / (data.count - 1)) * (width - 2), 0, 2, height);
  }
}
